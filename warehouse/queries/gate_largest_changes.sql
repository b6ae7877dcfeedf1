-- The $limit items whose score fell most (`sign` is -1), and those whose score rose most (1), each with the judge's reason
-- for the new response on the rubric that changed most for the width of its scale. A required rubric comes first.
-- Of several trials, those that show the change best stand for the item: after a fall, the base's best and the new worst.
with changed as (
    (select item_id, system, base, new, -1 as sign from response_pairs where base - new > 1e-9
        order by base - new desc, item_id, system limit $limit)
    union all
    (select item_id, system, base, new, 1 from response_pairs where new - base > 1e-9
        order by new - base desc, item_id, system limit $limit)
),
shown as (
    select run_id, item_id, system, first(trial order by value * if(run_id = $new, sign, -sign) desc nulls last, trial) as trial
    from trial_scores join changed using (item_id, system)
    where kind != 'rubric' and measure = $measure
    group by all
),
shown_responses as (
    select *, {response: response, tool_calls: tool_calls, failure: failure, error: error, contexts: contexts,
        messages: messages, state: state} as answer
    from responses semi join shown using (run_id, item_id, system, trial)
    left join (
        select run_id, item_id, system, trial, min(detail) as error from failures where stage = 'collect' group by all
    ) using (run_id, item_id, system, trial)
),
rubric_changes as (
    select item_id, system, sign, rubric, (new - base) * sign / coalesce(scale_max - scale_min, 1) as change,
        coalesce(is_required and change > 0, false) as is_decisive,
        coalesce(weight > 0 and change > 0, false) as has_counted
    from rubric_pairs join (select item_id, system, sign from changed) using (item_id, system)
    left join (from rubrics where run_id = $new and stage = 'judge') using (rubric)
),
most_changed_rubric as (
    select item_id, system, sign, first(rubric order by is_decisive desc, has_counted desc, change desc, rubric) as rubric
    from rubric_changes
    group by all
),
reasons as (
    select item_id, system, rubric, first(reason order by score * sign desc, judge, repeat) as reason
    from most_changed_rubric
    left join (
        from scores semi join shown using (run_id, item_id, system, trial)
        where run_id = $new and list_contains($judges::varchar[], judge) and reason != ''
    ) using (item_id, system, rubric)
    group by all
)
select sign, item_id, system, input, b.answer as base_response, n.answer as new_response, base, new, rubric, reason, n.trial
from changed
join (select item_id, input from items where run_id = $new) using (item_id)
join (from shown_responses where run_id = $base) b using (item_id, system)
join (from shown_responses where run_id = $new) n using (item_id, system)
left join reasons using (item_id, system)
order by (new - base) * sign desc, item_id, system
