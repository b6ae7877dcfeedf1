-- One page of the responses that fit the filters, and how many fit. A filter that is null lets every response through.
-- It is the page that has the $find_trial of $find_system on $find_item, if that fits. Otherwise it is $page, or the last.
-- A report has no DuckDB, so report/web/sources.js does the same to the rows that it holds. A test compares the two.
with with_every_word as (
    select number from (select unnest(numbers) as number from hits where $n_words > 0)
    group by number
    having count(*) = $n_words
),
fitting as materialized (
    select number, item_id = $find_item and ($find_system is null or (system = $find_system and trial = $find_trial::bigint))
            as is_sought,
        row_number() over (order by case $sort
            when 'score' then score
            when '-score' then -score
            when 'change' then change
            when '-change' then -change
            when 'people' then -people_gap
            when 'judges' then -judges_gap
        end nulls last, number) - 1 as place
    from figures join listed using (number)
    where rubric = $rubric and split = $split
        and ($system is null or system = $system)
        and ($scenario is null or scenario = $scenario)
        and ($language is null or language = $language)
        and ($slice is null or list_contains(slices, $slice::varchar))
        and ($min is null or score >= $min::double)
        and ($max is null or score <= $max::double)
        and ($n_words = 0 or number in (from with_every_word))
        and case $only::varchar
            when 'scored' then score is not null
            when 'failed' then is_failed or (score is null and failure is not null)
            when 'worse' then change < 0 or is_new_failure
            when 'better' then change > 0
            when 'sometimes' then n_passed is not null
            when 'labelled' then people is not null
            else true
        end
),
paging as (
    select count(*) as total,
        coalesce(min(place) filter (is_sought), least(($page::bigint - 1) * $size, coalesce(max(place), 0))) // $size as n_before
    from fitting
),
shown as (
    select place, {
        number: number, item_id: item_id, system: system, scenario: scenario, language: language, failure: failure,
        slices: slices, is_failed: is_failed, score: score, change: change, people_gap: people_gap, people: people,
        judges_gap: judges_gap, judges: judges, is_new_failure: is_new_failure,
        input: input, trial: trial, n_trials: n_trials, n_passed: n_passed
    } as response
    from (select number, place from fitting join paging on place // $size = n_before)
    join listed using (number)
    join (from figures where rubric = $rubric) using (number)
    join (select item_id, input from items where run_id = $run) using (item_id)
)
select total, n_before + 1 as page, $size as page_size,
    (select coalesce(list(response order by place), []) from shown) as rows
from paging
