-- One row per test response of the base run, beside the new run's response to the same item from the same system.
-- $measure is 'score', for the raw overall score, or the name of a metric.
create temp table response_pairs as
with measured as (
    select run_id, item_id, system, raw_score as value from response_scores where $measure = 'score'
    union all
    select run_id, item_id, system, value from item_metrics where metric = $measure
),
test_responses as (
    select run_id, item_id, system, scenario, response_id, value,
        hash(input) as input_hash,
        hash(reference, context -> 'expected_calls') as expected_hash
    from responses
    join items using (run_id, item_id)
    left join measured using (run_id, item_id, system)
    where split = 'test'
)
select item_id, system, b.scenario, b.value as base, n.value as new,
    n.run_id is null as is_missing,
    coalesce(b.input_hash != n.input_hash, false) as has_new_input,
    coalesce(b.expected_hash != n.expected_hash, false) as has_new_reference,
    not is_missing and b.response_id is distinct from n.response_id as is_changed
from (from test_responses where run_id = $base) b
left join (from test_responses where run_id = $new) n using (item_id, system)
order by system, item_id
