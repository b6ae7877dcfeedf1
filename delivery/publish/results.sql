-- One row per response of the one run that the views hold. $judges is the chosen judge, or the panel's judges.
-- flat_tables.py turns each of the maps (score_of, reason_of, metric_of) into a column per rubric or metric.
with per_judge as (
    select item_id, system, trial, rubric, judge, arg_min(reason, repeat) as reason, min(failure) as failure
    from scores
    where list_contains($judges::varchar[], judge)
    group by all
),
per_rubric as (
    select item_id, system, trial, rubric, min(failure) as failure,
        string_agg(if(count_in_panel > 1, judge || ': ' || reason, reason), chr(10) order by judge) as reason
    from (select *, count(*) over (partition by item_id, system, trial, rubric) as count_in_panel from per_judge)
    group by item_id, system, trial, rubric
),
reasons as (
    select item_id, system, trial, map(list(rubric), list(reason)) as reason_of, min(failure) as failure
    from per_rubric
    group by all
),
rubric_scores as (
    select item_id, system, trial, map(list(rubric), list(score)) as score_of from final_scores group by all
),
metric_values as (
    select item_id, system, trial, map(list(metric), list(value)) as metric_of from item_metrics group by all
),
details as (
    select item_id, system, trial, arg_min(detail, row_id) as failure_detail from failures group by all
)
select runs.*, runs.name as run_name,
    item_id, items.scenario, items.language, items.split, system, trial, input, context,
    nullif(array_to_string(reference, chr(10)), '') as reference,
    response, tool_calls, responses.failure, ending, n_steps, responses.state,
    nullif(array_to_string($judges::varchar[], ', '), '') as judge,
    case when score is null then reasons.failure end as judge_failure,
    score, raw_score, score_of, reason_of, metric_of, failure_detail
from responses
join items using (run_id, item_id)
join runs using (run_id)
left join response_scores using (run_id, item_id, system, trial)
left join rubric_scores using (item_id, system, trial)
left join reasons using (item_id, system, trial)
left join metric_values using (item_id, system, trial)
left join details using (item_id, system, trial)
order by position, system, trial
