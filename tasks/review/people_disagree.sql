-- The texts on which the chosen judges and people are at least $least_gap apart on a rubric, the widest gap first.
-- Each side's score counts as a share of its own scale.
with gaps as (
    select item_id, system, rubric, avg(score) as judged, avg(human_score) as human,
        any_value(label_note) as note,
        abs(avg((score - lowest) / span) - avg((human_score - label_lowest) / label_span)) as gap
    from judge_scores join (select unnest($scales, recursive := true)) using (rubric)
    where stage = $stage and list_contains($judges, judge)
    group by item_id, system, rubric
)
select item_id, system, format(
    'The judge and people differ on {}: it gives {:.3g} and they give {:.3g}{}.', rubric, judged, human, note
)
from gaps
where gap >= $least_gap
order by gap desc, item_id, system, rubric
