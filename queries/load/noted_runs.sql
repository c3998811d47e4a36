-- The stored runs that the notes in `_fresh` may bear on.
with files as (
    select distinct run_id, source from _log
    where exists (from _fresh where kind = 'grade' and subject is not null)
    union all
    select run_id, source from _notes where kind = 'copy'
),

file_keys as (
    select run_id, unnest(trace_file_keys(source)) as subject from files
),

-- Each sweep's folder may bring its own copy of the spec or prices in force.
changed as (
    select kind, subject, body::json as body
    from (
        select *, lag(body::varchar) over (
            partition by kind, if(kind = 'price', lower(subject), subject) order by note_id) as former
        from _notes
        where kind in ('task', 'price')
    )
    where note_id in (select note_id from _fresh) and body::varchar is distinct from former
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
join changed as spec
    on spec.kind = 'task'
        and (spec.subject = run.task or contains(run.prompt, spec.body ->> 'prompt_contains'))
union
select run_id from _cached_llm_calls
where lower(model) in (select lower(subject) from changed where kind = 'price');
