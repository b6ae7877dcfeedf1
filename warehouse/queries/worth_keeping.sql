-- The $limit test items that a report should hold first, of `n_items`, with their `rows` of the list as JSON.
-- For each system, these take turns so that none crowds another out:
-- its lowest scores, its failures, its largest falls and rises, the widest gaps to people and between judges,
-- and the items that pass only sometimes.
with overall as (
    select number, item_id, system, score, failure, change, people_gap, judges_gap, trial, n_passed
    from figures join listed using (number)
    where rubric = 'overall' and split = 'test'
),
reasons as (
    select number, item_id, system, 0 as reason, score as value from overall where score is not null and failure is null
    union all select number, item_id, system, 1, 0 from overall where failure is not null
    union all select number, item_id, system, 2, change from overall where change < 0
    union all select number, item_id, system, 3, -people_gap from overall where people_gap > 0
    union all select number, item_id, system, 4, -change from overall where change > 0
    union all select number, item_id, system, 5, -judges_gap from overall where judges_gap > 0
    union all select number, item_id, system, 6, n_passed from overall where n_passed > 0 and trial = 0
),
turns as (
    select item_id, row_number() over (partition by system, reason order by value, number) as turn, reason
    from reasons
    qualify turn <= $limit
),
kept as materialized (
    select item_id, turn, number as first_number, count(*) over () as n_items
    from (select item_id, min(number) as number from overall group by item_id)
    left join (select item_id, min(turn * 10 + reason) as turn from turns group by item_id) using (item_id)
    order by turn nulls last, number
    limit $limit
),
-- Patching an empty object leaves out the figures that are null.
responses_json as (
    select item_id, number, json_object(
        'about', {
            number: number, item_id: item_id, system: system, scenario: scenario, language: language, failure: failure,
            slices: slices, is_failed: is_failed, trial: trial, n_trials: n_trials, n_passed: n_passed
        },
        'figures', json_group_object(rubric, json_merge_patch('{}', to_json({
            score: score, change: change, people_gap: people_gap, people: people, judges_gap: judges_gap, judges: judges,
            is_new_failure: is_new_failure
        })))
    ) as response
    from figures join listed using (number) semi join kept using (item_id)
    group by number, item_id, system, scenario, language, failure, slices, is_failed, trial, n_trials, n_passed
)
select item_id, n_items, to_json(list(response order by number))::varchar as rows
from kept join responses_json using (item_id)
group by item_id, n_items, turn, first_number
order by turn nulls last, first_number
