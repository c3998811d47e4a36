-- The grades, labels and readers' notes that apply to each run. A grade names a run, the path of a
-- trace file, only a file's name, or a key that an ingest pinned to the run afterwards.
-- Grain: one row per run and note. Key: run_id, note_id.
-- Kept: in the store
-- Needs: _notes
create or replace view _run_notes as
with run_files as (
    select run_id, unnest(sources) as path from _run_facts
    union
    select run_id, source from _notes semi join _run_facts using (run_id) where kind = 'copy'
),

run_subjects as (
    select run_id, unnest(trace_file_keys(path)) as subject from run_files
),

statements as (
    select * from _notes where kind in ('grade', 'label')
),

-- A store that took in an export twice may hold a note twice.
remarks as (
    select distinct on (run_id, body ->> 'id') *
    from _notes
    where kind = 'note' and (body ->> 'id') is not null
    order by note_id
)

select run_id, note_id, kind as _kind, body as _body
from statements
semi join _run_facts using (run_id)
union
select run_subjects.run_id, note_id, kind, body
from statements
join run_subjects using (subject)
where statements.run_id is null
union
select pin.run_id, grade.note_id, grade.kind, grade.body
from (from _notes semi join _run_facts using (run_id) where kind = 'key') as pin
join statements as grade
    on grade.source = pin.source and grade.run_id = pin.subject and grade.note_id < pin.note_id
union
select run_id, note_id, kind,
    -- What a corrected verdict says becomes the run's reason.
    if((body ->> 'passed') is null, body, json_merge_patch(body, {reason:
        concat_ws(' ', 'A reader corrected the verdict.', body ->> 'text')}::json))
from remarks
semi join _run_facts using (run_id)
anti join (select run_id, body ->> 'withdraws' as id from _notes where kind = 'note') as withdrawn
    on withdrawn.run_id = remarks.run_id and withdrawn.id = (remarks.body ->> 'id');
