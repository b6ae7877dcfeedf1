-- What the list of responses can be filtered and sorted by. $rubrics are in the order in which they are offered.
with measured as (
    select list(distinct rubric) as found,
        {change: count(change) > 0, people: count(people) > 0, judges: count(judges) > 0,
            sometimes: (select count(n_passed) > 0 from listed)} as has
    from figures
),
named as (
    select list_sort(coalesce(list(distinct columns('^(system|scenario|language|split)$')), [])) as '\1' from listed
)
select named.*, has,
    (select list_sort(list_distinct(flatten(coalesce(list(distinct slices), [])))) from listed) as slice,
    list_filter($rubrics::varchar[], lambda rubric: list_contains(found, rubric)) as rubric
from named, measured
