-- `listed` has a row for each response, numbered in the order of the items. It holds no text, so it stays small.
-- `n_passed` counts the system's passes of the item, and is null unless it also fails it.
create table listed as
with judge_failures as (
    select item_id, system, trial, min(failure) as failure from scores
    where run_id = $run and failure is not null and list_contains($judges::varchar[], judge)
    group by all
)
select row_number() over (order by position, item_id, system, trial)::integer as number,
    item_id, system, trial, scenario, language, split, response_id, coalesce(slices, []) as slices,
    coalesce(r.failure, case when s.is_failed then 'echoed' when s.is_unscored then coalesce(j.failure, 'unscored') end)
        as failure,
    coalesce(s.is_failed, r.failure is not null) as is_failed,  -- on every rubric, whether or not it has a score
    count(*) over trials as n_trials,
    if(bool_or(not is_passed) over trials, nullif(count(*) filter (is_passed) over trials, 0), null) as n_passed
from (select item_id, system, trial, response_id, failure from responses where run_id = $run) r
join (select item_id, position, scenario, language, split from items where run_id = $run) using (item_id)
left join (
    select item_id, system, trial, score is null as is_unscored, is_failed, is_passed from response_scores where run_id = $run
) s using (item_id, system, trial)
left join judge_failures j using (item_id, system, trial)
left join (
    select item_id, system, trial, list_sort(list(slice || ' = ' || value)) as slices
    from item_slices where run_id = $run group by all
) using (item_id, system, trial)
window trials as (partition by item_id, system)
order by number
