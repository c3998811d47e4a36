-- The runs with transcripts that each row of a table of results may stand for: the same side and task,
-- and no trial, data set or label that differs. A pair is sure if neither has another.
create or replace temp table _stand_ins as
with results as (
    select *, labels::map(varchar, varchar) as named from _cached_runs where framework = 'results'
),

-- A run takes its verdict from one table. The same row in another table is another trial.
taken as (
    select run_id, any_value(source) as source
    from _notes
    where kind = 'grade' and (body ->> 'stood_in') is not null
    group by run_id
),

pairs as (
    select
        result.run_id as row_id, run.run_id, result.source,
        json_merge_patch('{}', json_object(
            'stood_in', true,
            'passed', case result.outcome when 'pass' then true when 'fail' then false end,
            'failure_class', case when result.outcome = 'incomplete' then 'incomplete' end,
            'score', result.score,
            'architecture', case when run.architecture is null then result.architecture end,
            'trial', result.trial,
            'labels', result.labels)) as body
    from results as result
    join _cached_runs as run on run.task = result.task and run.framework is distinct from 'results'
    left join taken on taken.run_id = run.run_id
    where result.architecture in (run.architecture, run.model, run.labels ->> 'agent')
        and coalesce(result.trial = run.trial, true)
        and coalesce(result.model = run.model, true)
        and coalesce(taken.source = result.source, true)
        and not coalesce(list_bool_or(
            [label.value <> (run.labels::map(varchar, varchar))[label.key] for label in map_entries(named)]), false)
)

select *, count(*) over (partition by row_id) = 1 and count(*) over (partition by run_id) = 1 as is_sure
from pairs;
