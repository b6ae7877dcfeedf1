-- One row for each response to the $items of a run, with all that was said of it. $judges are those whose scores count.
-- `rubrics` are in the order of $rubrics. They include 'overall' only if people or another judge gave such a score.
with answers as materialized (
    from responses where run_id = $run and item_id in $items::varchar[]
),
overall as (
    select item_id, system, trial, score, raw_score from response_scores where run_id = $run and item_id in $items::varchar[]
),
finals as (
    select item_id, system, trial, rubric, score, raw_score from final_scores
    where run_id = $run and item_id in $items::varchar[]
),
scored as materialized (
    select item_id, system, trial, rubric, judge, repeat, score, failure, reason from scores
    where run_id = $run and item_id in $items::varchar[]
),
-- A label is of a text: it does not pass to what the same system answered later.
sampled as materialized (
    select a.item_id, a.system, a.trial, rubric, judge, score, l.failure, reason, human_score
    from label_scores l join answers a using (run_id, item_id, response_id)
    where stage = 'judge' and coalesce(l.system, a.system) = a.system
),
rated as (
    select a.item_id, a.system, a.trial, rubric, avg(score) as people, list({rater: rater, score: score, comment: comment} order by rater, row_id) as raters
    from labels l join answers a using (run_id, item_id, response_id)
    where stage = 'judge' and coalesce(l.system, a.system) = a.system
    group by all
),
-- A candidate that was not chosen has scored only the labelled sample.
opinions as (
    select *, list_contains($judges::varchar[], judge) as is_final,
        {judge: judge, score: score, failure: failure, reason: reason} as opinion
    from (
        from scored
        union all by name
        (
            select distinct on (item_id, system, trial, rubric, judge) item_id, system, trial, rubric, judge, score, failure, reason
            from sampled anti join scored using (item_id, system, trial, rubric, judge)
        )
    )
),
judged as (
    select item_id, system, trial, rubric,
        list(opinion order by judge, repeat) filter (is_final and rubric != 'overall') as verdicts,
        list(opinion order by judge, repeat) filter (not is_final) as candidates,
        min(failure) filter (is_final) as failure
    from opinions
    group by all
),
checklists as (
    select item_id, system, trial, rubric, list(criterion order by position) as criteria
    from (
        select item_id, system, trial, rubric, position, {
            text: any_value(criterion), weight: any_value(weight), n_met: count(*) filter (score > 0),
            n_scored: count(score), failure: min(failure), reasons: list(distinct reason order by reason) filter (reason != '')
        } as criterion
        from criterion_scores
        where run_id = $run and item_id in $items::varchar[] and list_contains($judges::varchar[], judge)
        group by item_id, system, trial, rubric, position
    )
    group by all
),
-- Where people scored only the rubrics, their overall score is combined from those.
combined as (
    select item_id, system, trial, rubric, any_value(human_score) as human_score from sampled group by all
),
rubrics_of as (
    select item_id, system, trial, min(failure) as judge_failure, list({
        code: rubric, score: score, raw_score: raw_score, is_scored: is_scored,
        people: coalesce(people, human_score), raters: coalesce(raters, []), verdicts: coalesce(verdicts, []),
        candidates: coalesce(candidates, []), criteria: coalesce(criteria, [])
    } order by list_position($rubrics::varchar[], rubric), rubric) as rubrics
    from (select *, true as is_scored from finals)
    full join judged using (item_id, system, trial, rubric)
    full join rated using (item_id, system, trial, rubric)
    left join combined using (item_id, system, trial, rubric)
    left join checklists using (item_id, system, trial, rubric)
    group by all
),
sides as (
    select *, system_a as own_system, response_id_a as own_id, system_b as rival, response_id_b as rival_id, 'a' as own
    from preferences where run_id = $run
    union all
    select *, system_b, response_id_b, system_a, response_id_a, 'b' from preferences where run_id = $run
),
preferred as (
    select a.item_id, a.system, a.trial, list({
        rater: rater, rubric: rubric, comment: comment, rival: coalesce(rival, alike.system),
        outcome: case when winner = own then 'won' when winner in ('a', 'b') then 'lost' else 'tied' end
    } order by rater, row_id) as preferences
    from sides s
    join answers a on a.item_id = s.item_id and a.response_id = own_id and coalesce(own_system, a.system) = a.system
    left join (select item_id, response_id, min(system) as system from answers group by all) alike
        on alike.item_id = s.item_id and alike.response_id = rival_id
    group by a.item_id, a.system, a.trial
),
compared as (
    select item_id, system, trial, list({
        rival: rival, judge: judge, is_first: own = 'a', reason: reason,
        outcome: case when winner = own then 'Won' when winner = 'tie' then 'Tied' when winner != own then 'Lost' end
    } order by rival, own, row_id) as comparisons
    from (
        select *, unnest([system_a, system_b]) as system, unnest([trial_a, trial_b]) as trial,
            unnest([system_b, system_a]) as rival, unnest(['a', 'b']) as own
        from comparisons where run_id = $run and item_id in $items::varchar[]
    )
    group by all
),
-- One bad reply fails every rubric in it, and is shown once.
errored as (
    select item_id, system, trial, list_sort(list(distinct {judge: judge, kind: kind, detail: detail})) as errors
    from failures
    where run_id = $run and item_id in $items::varchar[] and stage in ('collect', 'judge')
        and (judge is null or list_contains($judges::varchar[], judge))
    group by all
),
measured as (
    select item_id, system, trial, list({name: metric, value: value} order by metric) as metrics
    from item_metrics where run_id = $run and item_id in $items::varchar[]
    group by all
)
select answers.*, score, raw_score, judge_failure, coalesce(comparisons, []) as comparisons, coalesce(errors, []) as errors,
    coalesce(rubrics, []) as rubrics, coalesce(preferences, []) as preferences, coalesce(metrics, []) as metrics
from answers
left join overall using (item_id, system, trial)
left join rubrics_of using (item_id, system, trial)
left join preferred using (item_id, system, trial)
left join compared using (item_id, system, trial)
left join errored using (item_id, system, trial)
left join measured using (item_id, system, trial)
order by item_id, system, trial
