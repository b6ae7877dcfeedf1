-- Each night's score, and how it compared with the nights before.
select date, system, round(score, 2) as score, verdict, round(change, 2) as change,
    round(judge_change, 2) as judge_change, cause
from history join drift using (run_id, system)
where reference = 'window' and measure = 'score'
order by date, started_at
