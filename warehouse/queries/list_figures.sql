-- `figures` has a row for each response with the rubric 'overall', and one for each of its rubrics and metrics.
-- Without a judge, $metric stands in for the overall score. As in the gate, a change is one of raw scores,
-- between an item's means over its trials.
-- A gap is a share of the scale. Overall, a gap is that of the rubric on which it is widest.
create table figures as
with scales as (
    select unnest($scales::struct(rubric varchar, span double)[], recursive := true)
),
measured as not materialized (
    select run_id, item_id, system, trial, 'overall' as rubric, score, raw_score from response_scores where $metric is null
    union all
    select run_id, item_id, system, trial, 'overall', value, value from item_metrics where metric = $metric
    union all
    select run_id, item_id, system, trial, rubric, score, raw_score from final_scores where rubric != 'overall'
    union all
    select run_id, item_id, system, trial, metric, value, value from item_metrics where list_contains($metrics::varchar[], metric)
),
-- A failure that is unscored has no row in final_scores, but is one on each rubric of the scenario.
unanswered as (
    select number, rubric
    from (from listed where failure is not null)
    anti join (from final_scores where run_id = $run) using (item_id, system, trial)
    join (
        select distinct scenario, rubric from final_scores join listed using (item_id, system, trial)
        where run_id = $run and rubric != 'overall'
    ) using (scenario)
),
scored as not materialized (
    select number, rubric, score from (from measured where run_id = $run) join listed using (item_id, system, trial)
    union all
    select number, rubric, null from unanswered
    union all
    select number, 'overall', null from listed
    anti join (from measured where run_id = $run and rubric = 'overall') using (item_id, system, trial)
),
item_changes as (
    select item_id, system, rubric,
        avg(raw_score) filter (run_id = $run) - avg(raw_score) filter (run_id = $base) as change
    from measured
    where $base is not null
    group by all
),
-- A new failure is worse, even if it is unscored or the base was at the bottom already.
new_failures as (
    select number, true as is_new_failure from listed
    semi join (
        select run_id, item_id, system, trial from measured where run_id = $base and rubric = 'overall' and score is not null
        except
        select run_id, item_id, system, trial from responses where run_id = $base and failure is not null
        except
        select run_id, item_id, system, trial from response_scores where run_id = $base and is_failed
    ) using (item_id, system, trial)
    where failure is not null and split = 'test' and item_id not in (select unnest($other_questions::varchar[]))
),
changes as (
    select number, rubric, change from item_changes join listed using (item_id, system)
    where split = 'test' and item_id not in (select unnest($other_questions::varchar[]))
        and not list_contains($changed_metrics::varchar[], rubric)
),
labelled as (
    select number, judge, rubric, score
    from (from label_scores where run_id = $run and stage = 'judge') l
    join listed r on l.response_id = r.response_id and l.item_id = r.item_id and coalesce(l.system, r.system) = r.system
),
people_gaps as (
    select number, rubric, gap, {'rubric': rubric, 'judge': score, 'people': human_score} as detail
    from (from label_gaps where run_id = $run) join listed using (item_id, system, trial)
),
people as (
    select number, rubric, gap, detail from people_gaps where rubric != 'overall'
    union all
    select number, 'overall', max(gap), first(detail order by gap desc nulls last, rubric) from people_gaps group by number
),
by_judge as (
    select number, rubric, judge, avg(score) as score
    from (
        select number, rubric, judge, score
        from (from scores where run_id = $run and $is_panel) join listed using (item_id, system, trial)
        union all
        select number, rubric, judge, score from labelled
    )
    where score is not null
    group by all
),
judge_gaps as (
    select number, rubric, round((max(score) - min(score)) / span, 9) as gap,
        {'rubric': rubric, 'low': round(min(score), 9), 'high': round(max(score), 9)} as detail
    from by_judge join scales using (rubric)
    group by number, rubric, span
    having count(*) > 1
),
judges as (
    select number, rubric, gap, detail from judge_gaps where rubric != 'overall'
    union all
    select number, 'overall', max(gap), first(detail order by gap desc, rubric) from judge_gaps group by number
)
select number, rubric, round(score, 9) as score, if(score is null, null, round(change, 9)) as change,
    people.gap as people_gap, people.detail as people, judges.gap as judges_gap, judges.detail as judges,
    is_new_failure and (score is null or change <= 0) as is_new_failure
from scored
left join changes using (number, rubric)
left join new_failures using (number)
left join people using (number, rubric)
left join judges using (number, rubric)
