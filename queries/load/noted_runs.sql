-- The stored runs that the notes in `_fresh` may bear on.
with files as (
    select distinct run_id, source from _log
    where exists (from _fresh where kind = 'grade' and subject is not null)
    union all
    select run_id, source from _notes where kind = 'copy'
),

file_keys as (
    select run_id, unnest(trace_file_keys(source)) as subject from files
)

select run_id from _fresh where kind in ('grade', 'label') and run_id is not null
union
select run_id from file_keys
where subject in (select subject from _fresh where kind = 'grade')
union
select run_id from (select run_id, unnest(trace_file_keys(source)) as subject from _fresh where kind = 'copy')
where subject in (select subject from _notes where kind = 'grade')
union
select run.run_id
from _cached_runs as run
join _fresh as spec
    on spec.kind = 'task'
        and (spec.subject = run.task or contains(run.prompt, spec.body::json ->> 'prompt_contains'))
union
select run_id from _cached_llm_calls
where lower(model) in (select lower(subject) from _fresh where kind = 'price');
