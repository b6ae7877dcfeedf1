-- One row per paired response and rubric, with its raw score in each run.
create temp table rubric_pairs as
select item_id, system, scenario, input_number, rubric, b.raw_score as base, n.raw_score as new
from response_pairs
join (from final_scores where run_id = $base) b using (item_id, system)
join (from final_scores where run_id = $new) n using (item_id, system, rubric)
where not is_other_question
order by system, rubric, item_id
