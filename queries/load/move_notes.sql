-- Notes follow their events to the places in `_moves`, and a withdrawal follows its note.
-- `turn` counts the messages before it, and no longer holds.
update _notes
set
    run_id = moved.new_run_id,
    body = if(moved.is_withdrawal, _notes.body, json_merge_patch(
        _notes.body, json_object('event_id', moved.new_event_id, 'turn', null)))
from (
    with notes as (
        select note_id, kind, run_id, body ->> 'id' as id, body ->> 'event_id' as event_id,
            body ->> 'withdraws' as withdraws
        from _notes
        where kind in ('note', 'answer')
    ),

    -- A model's answer is about its whole run, and stays with it.
    own as (
        from notes join _moves using (run_id, event_id) where kind = 'note' or new_run_id = run_id
    )

    select note_id, new_run_id, new_event_id, false as is_withdrawal from own
    union all
    select notes.note_id, new_run_id, null, true
    from notes
    join own on own.run_id = notes.run_id and own.id = notes.withdraws
) as moved
where _notes.note_id = moved.note_id;
