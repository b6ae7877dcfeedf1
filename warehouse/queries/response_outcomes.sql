-- One row per response to a test item: what became of it.
-- `has_failed` marks the system's own failures. `failed_answers` lists the failures that only the migration can tell.
-- `text_key` is equal for responses that must get equal scores, and null where there is no response. It holds the
-- scores of the $timed_checks, which read the latency or the cost, and so may rightly differ between equal texts.
create temp table response_outcomes as
with timed as (
    select run_id, item_id, system, trial, list((rubric, raw_score) order by rubric) as timed_scores
    from final_scores
    where list_contains($timed_checks::varchar[], rubric)
    group by all
)
select run_id, item_id, system, trial, items.scenario, response_id, raw_score,
    coalesce(responses.failure, failed_answers.failure) as cause,
    cause is null as is_answered,
    coalesce(is_failed, false) or (not is_answered and not list_contains($outside_failures, cause)) as has_failed,
    if(is_answered and not has_failed, hash(response_id, metadata, timed_scores), null) as text_key
from responses
join items using (run_id, item_id)
left join response_scores using (run_id, item_id, system, trial)
left join failed_answers using (run_id, item_id, system)
left join timed using (run_id, item_id, system, trial)
where items.split = 'test'
