-- The arrays of `PairedScores`, for each system, each system and scenario, and each system and rubric. `kind` says
-- which. An unscored value is NaN.
create temp view paired_scores as
with responses as (
    select *, is_asked and (base_failed = 1 or not is_changed) as is_untouched from response_pairs
),
parts as (
    select 'system' as kind, '' as part, * from responses
    union all by name
    select 'scenario' as kind, scenario as part, * from responses
    union all by name
    select 'rubric' as kind, rubric as part, responses.* replace (r.base as base, r.new as new, false as is_untouched)
    from rubric_pairs r join responses using (item_id, system)
)
select kind, system, part, item_id, scenario, input_number,
    coalesce(if(is_asked, base, null), 'nan') as base,
    coalesce(new, 'nan') as new,
    coalesce(if(is_asked, any_base, null), 'nan') as any_base,
    coalesce(any_new, 'nan') as any_new,
    base_failed, new_failed, any_new_failed, base_unscored, new_unscored, base_lost, new_lost, is_asked, is_untouched
from parts
