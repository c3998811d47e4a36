-- The notes, rejects and files to delete with the runs in `_forgotten` (run_id).

-- The files that held them.
create or replace temp table _files_to_delete as
select source from _log semi join _forgotten using (run_id)
union
select source from _notes semi join _forgotten using (run_id) where kind = 'copy';

-- Notes that name them, and notes that name a file and apply to no run that stays.
create or replace temp table _notes_to_delete as
select note_id from _notes semi join _forgotten using (run_id)
union
(
    select note_id from _cached_run_notes semi join _forgotten using (run_id)
    except
    select note_id from _cached_run_notes anti join _forgotten using (run_id)
);

-- A reject need not be valid JSON, so ids are found by pattern. Each comes in every spelling that
-- could be the stored one: as it stands, unescaped, in lower case, and from base64.
create or replace temp macro _runs_named(raw) as flatten(list_transform(
    regexp_extract_all(
        raw, '"(?:run_id|traceId|trace_id)"\s*:\s*("(?:[^"\\]|\\.)+"|-?\d+\b)', 1),
    lambda id: [
        trim(id, '"'),
        try(id::json ->> '$'),
        lower(trim(id, '"')),
        try(lower(hex(from_base64(trim(id, '"')))))
    ]));

-- Rejects that name them. In their files also those that cannot be shown to be another run's: a
-- line that is cut off has lost the id at its end.
create or replace temp table _rejects_to_delete as
with named as (
    select rowid as reject_row, unnest(_runs_named(raw)) as run_id from _rejects
    union
    select rowid, run_id from _rejects where run_id is not null
    union
    -- A row of a grades file may name its run by the trace file.
    select _rejects.rowid, run.run_id
    from _rejects
    join _cached_runs as run
        on parse_filename(run.source) = parse_filename(try(raw ->> 'trace_file'))
),

of_other_runs as (
    select reject_row from named semi join _cached_runs using (run_id)
    union
    select rowid from _rejects where json_valid(raw) and _runs_named(raw) <> []
)

select rowid as reject_row, source
from _rejects
where rowid in (select reject_row from named semi join _forgotten using (run_id))
    or (raw is not null
        and source in (from _files_to_delete)
        and rowid not in (from of_other_runs));

-- These files must be read again by the next ingest, though they have not changed.
insert into _files_to_delete select source from _rejects_to_delete;
