-- The stored runs that the notes in `_fresh` may bear on, each with the first stage that is stale:
-- 0 the structure, 1 the findings, 2 the verdicts.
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
),

statements as (
    select run_id, body from _fresh where kind in ('grade', 'label', 'note') and run_id is not null
    union all
    select file_keys.run_id, body from file_keys join _fresh using (subject) where kind = 'grade'
    union all
    -- A file that holds the run too, or a key that was pinned to it, brings older grades along.
    select links.run_id, grade.body
    from (
        select run_id, unnest(trace_file_keys(source)) as subject from _fresh where kind = 'copy'
        union all
        select run_id, subject from _fresh where kind = 'key'
    ) as links
    join _notes as grade on grade.kind = 'grade' and coalesce(grade.run_id, grade.subject) = links.subject
    union all
    select link.run_id, grade.body
    from _fresh as grade
    join _notes as link on link.kind = 'key' and link.subject = coalesce(grade.run_id, grade.subject)
),

specs as (
    select subject as task from _notes where kind = 'task'
)

-- Only through its task's spec does a run's name bear on its findings.
select
    run_id,
    if((body::json ->> 'task') <> coalesce(run.task, '')
        and ((body::json ->> 'task') in (from specs) or run.task in (from specs)), 1, 2) as stage
from statements
join _cached_runs as run using (run_id)
union all
select run.run_id, 1
from _cached_runs as run
join changed as spec
    on spec.kind = 'task'
        and (spec.subject in (run.task, '*') or contains(run.prompt, spec.body ->> 'prompt_contains'))
union all
select run_id, 2 from _cached_runs where exists (from _fresh where kind = 'detector')
union all
select distinct run_id, 2
from _notes
where kind in ('answer', 'mode', 'attempt', 'review')
    and (note_id in (select note_id from _fresh)
        or subject in (select subject from _fresh where kind = 'question'))
union all
select run_id, 0
from (select run_id, model from _cached_llm_calls union all select run_id, model from _cached_side_calls)
where lower(model) in (select lower(subject) from changed where kind = 'price');
