-- One row per response to a test item and measure, with its raw value. `kind` is score (the overall one), rubric or
-- metric. The value is null where it is unscored. A system's own failure is at the bottom, and every metric runs from 0 to 1.
create temp view trial_scores as
select o.*, 'score' as kind, 'score' as measure, if(has_failed, scale_min, if(is_answered, raw_score, null)) as value
from response_outcomes o join runs using (run_id)
union all
select o.*, 'rubric', rubric, if(is_answered or has_failed, final_scores.raw_score, null)
from response_outcomes o join final_scores using (run_id, item_id, system, trial)
union all
select o.*, 'metric', metric, if(has_failed, 0, if(is_answered, value, null))
from response_outcomes o join item_metrics using (run_id, item_id, system, trial)
