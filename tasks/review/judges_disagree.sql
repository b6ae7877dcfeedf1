-- The texts on which two judges are at least $least_gap apart on a rubric, the widest gap first.
select item_id, system, format(
    'The judges differ on {}: {} gives {:.3g} and {} gives {:.3g}.',
    rubric, first(judge order by score desc, judge), max(score), first(judge order by score, judge), min(score)
)
from judge_scores
where stage = $stage
group by item_id, system, rubric
having max(score) - min(score) >= $least_gap
order by max(score) - min(score) desc, item_id, system, rubric
