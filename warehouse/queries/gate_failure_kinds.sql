-- One row per system and kind of failure: its share of the responses in each run, the largest growth first.
-- Both shares are over the items that are scored and sorted in both runs. An item weighs 1 however many trials it has.
with paired as (
    select item_id, system, count(*) over (partition by system) as n_paired
    from response_pairs
    anti join (from failure_kinds where kind = $unsorted) using (item_id, system)
    where is_asked and base is not null and new is not null
),
trials as (
    select run_id, item_id, system, count(score) as n_trials from response_scores group by all
),
shares as (
    select system, kind, n_paired,
        round(coalesce(sum(1 / n_trials) filter (run_id = $base), 0) / n_paired, 9) as base,
        round(coalesce(sum(1 / n_trials) filter (run_id = $new), 0) / n_paired, 9) as new
    from failure_kinds
    join paired using (item_id, system)
    join trials using (run_id, item_id, system)
    group by system, kind, n_paired
)
select system, kind, base, new, round(new - base, 9) as change, n_paired
from shares
order by change desc, system, kind
