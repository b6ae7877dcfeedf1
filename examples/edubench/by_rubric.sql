with cells as (
    -- Every score that a person or a judge gave. A failed cell is null, and stays out of the means.
    select rater, item_id, system, rubric, score from latest.labels where stage = 'judge'
    union all
    select judge, item_id, system, rubric, score from latest.scores
),
means as (
    select rater, system, rubric, avg(score) as score
    from cells
    group by all
),
shown as (
    select rater, system, rubric, score::decimal(4, 2) as score from means
    union all
    select rater, system, 'average', avg(score)::decimal(4, 2) from means group by all
)
pivot shown
on rubric in ('BFA', 'CSI', 'CRSC', 'DKA', 'EICP', 'HOTS', 'IFTC', 'MGP', 'PAS', 'RPR', 'RTC', 'SEI', 'average')
using first(score)
order by rater, system
