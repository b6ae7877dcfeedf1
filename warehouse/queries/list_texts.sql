-- `searched` has what a search reads, in lower case: each item's texts, each response's own, and the final reasons.
-- Reading them from memory is several times as quick as from Parquet. `numbers` are the responses that a text is about.
create table if not exists searched as
with texts as (
    select numbers, concat_ws(chr(10), item_id, input, context, array_to_string(reference, chr(10))) as text
    from items join (select item_id, list(number) as numbers from listed group by all) using (item_id)
    where run_id = $run
    union all
    select [number], concat_ws(
        chr(10), response, tool_calls, reasoning, responses.failure, array_to_string(contexts, chr(10)), messages, metadata
    )
    from responses join listed using (item_id, system, trial)
    where run_id = $run
    union all
    select [number], concat_ws(chr(10), reason, scores.failure)
    from scores join listed using (item_id, system, trial)
    where run_id = $run and list_contains($judges::varchar[], judge)
)
select numbers, lower(text) as text, strlen(text) = length(text) as is_ascii,
    if(is_ascii, false, regexp_matches(text, '[\x{ff01}-\x{ff5e}]')) as has_wide_ascii
from texts
