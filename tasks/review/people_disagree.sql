-- The texts on which the chosen judges and people are at least $least_gap apart on a rubric, the widest gap first.
-- $slope and $shift map people's scale onto the suite's.
with gaps as (
    select item_id, system, rubric, avg(score) as judged, avg(human_score) as human,
        abs(judged - (human * $slope + $shift)) as gap
    from judge_scores
    where stage = $stage and list_contains($judges, judge)
    group by item_id, system, rubric
)
select item_id, system, format(
    'The judge and people differ on {}: it gives {:.3g} and they give {:.3g}{}.', rubric, judged, human, $scale
)
from gaps
where gap >= $least_gap
order by gap desc, item_id, system, rubric
