with pairs as (
    -- Each judge against the mean of the raters, and against each other judge.
    select judge, 'humans' as other_judge, kendall_w
    from latest.judge_agreement
    where stage = 'judge' and kind = 'judge' and rubric = 'all'
    union all
    select judge, other_judge, kendall_w from latest.judge_pairs where stage = 'judge'
)
select judge, other_judge, round(kendall_w, 3) as kendall_w
from pairs
order by other_judge <> 'humans', judge, other_judge
