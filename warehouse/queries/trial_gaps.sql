-- How far each scored trial is from its item's mean, for the measures of one $kind, where the trials differ.
select item_id, system, trial, measure, value - avg(value) over trials as gap
from trial_scores
where kind = $kind and value is not null
window trials as (partition by item_id, system, measure)
qualify min(value) over trials < max(value) over trials
