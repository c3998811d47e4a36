-- Grain: one row per note that a reader wrote and has not withdrawn. Key: run_id, note_id.
-- Needs: _notes where kind = 'note'
create or replace view notes as
with written as (
    select
        run_id, note_id as entry,
        unnest(from_json(_body, '{
            "id": "varchar", "tag": "varchar", "text": "varchar", "event_id": "varchar",
            "passed": "boolean", "written_at": "timestamptz", "turn": "bigint"
        }'))
    from _run_notes
    where _kind = 'note'
)

select
    run_id, tag, text, event_id,
    case when passed then 'pass' when not passed then 'fail' end as verdict,
    id as note_id,
    written_at,
    row_number() over (partition by run_id order by entry) as seq,
    turn as message_seq
from written;

comment on view notes is 'Notes that were added with `tracekit note` or on a run''s page. One row per note that has not been withdrawn.';
comment on column notes.run_id is 'Run that the note is on.';
comment on column notes.tag is 'A word to filter and group runs by, if the note has one.';
comment on column notes.text is 'The note''s text; null if it has only a tag or a verdict.';
comment on column notes.event_id is 'Event that the note is about; null if it is about the whole run.';
comment on column notes.verdict is 'pass or fail if the note corrects the verdict. The latest such note decides the outcome.';
comment on column notes.note_id is 'The id to give to `tracekit note RUN --withdraw`. It stays the same in an export.';
comment on column notes.written_at is 'When the note was written.';
comment on column notes.seq is 'Order within the run, from 1.';
comment on column notes.message_seq is 'The `seq` in `messages`, for a note that was written at a message on the run''s page.';
