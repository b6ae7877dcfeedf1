-- Adds to `hits` the listed responses that have one word. The slower $pattern is tried only where another form may be.
insert into hits
select $word, list(distinct number)
from (
    select unnest(numbers) as number from searched
    where case
        when is_ascii or (strlen($word) = length($word) and not has_wide_ascii) then contains(text, $word)
        else regexp_matches(text, $pattern)
    end
)
