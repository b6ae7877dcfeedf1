-- One row per test response of the base run, beside the new run's response to the same item from the same system.
-- $measure is 'score', for the raw overall score, or the name of a metric. An item whose id now belongs to another
-- question has no values. `questions` has a row for each test item of the base. An item that `run --gate` left out
-- is not asked, and so not missing.
create temp table response_pairs as
with measured as (
    select run_id, item_id, system, raw_score as value from response_scores where $measure = 'score'
    union all
    select run_id, item_id, system, value from item_metrics where metric = $measure
),
not_asked as (
    select item_id from items where $is_sampled and run_id = $new and split = 'test' and is_kept
    except
    select item_id from responses where run_id = $new
),
test_responses as (
    select run_id, item_id, system, scenario, response_id, value,
        hash(reference, context -> 'expected_calls') as expected_hash
    from responses
    join items using (run_id, item_id)
    left join measured using (run_id, item_id, system)
    where split = 'test'
)
select item_id, system, b.scenario, input_number, is_other_question, is_reworded,
    if(is_other_question, null, b.value) as base,
    if(is_other_question, null, n.value) as new,
    not_asked.item_id is null as is_asked,
    n.run_id is null and is_asked as is_missing,
    not is_other_question and coalesce(b.expected_hash != n.expected_hash, false) as has_new_reference,
    n.run_id is not null and not is_other_question and b.response_id is distinct from n.response_id as is_changed
from (from test_responses where run_id = $base) b
join questions using (item_id)
left join not_asked using (item_id)
left join (from test_responses where run_id = $new) n using (item_id, system)
order by system, item_id
