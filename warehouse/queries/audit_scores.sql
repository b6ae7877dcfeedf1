-- One row per response and judge: for each repeat, the pairs of rubric and score that the judge gave.
-- A lone verdict is set beside nothing, so an item is left out unless it is $drawn or a response to it has several.
with given as (
    from scores where score is not null and judge != $checks
),
wanted as (
    select item_id from given
    group by item_id, system, trial
    having min(judge) != max(judge) or min(repeat) != max(repeat)
    union
    select unnest($drawn::varchar[])
),
repeats as (
    select item_id, system, trial, judge, repeat, list((rubric, score)) as scores
    from given semi join wanted using (item_id)
    group by all
)
select item_id, system, trial, judge, list(scores order by repeat) as repeats
from repeats
group by all
order by all
