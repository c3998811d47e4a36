-- Grain: one row per piece of text that an action wrote. Key: run_id, seq.
-- Needs: _parsed_actions where len(edits) > 0
create or replace view edits as
select
    run_id, event_id, row_number() over (partition by run_id order by action_seq, place) as seq,
    call_seq, action_seq, path, form, old_text, new_text, added, removed, failed
from (
    select run_id, seq as action_seq, generate_subscripts(edits, 1) as place, unnest(edits, max_depth := 2)
    from _parsed_actions
)
join (select run_id, seq as action_seq, call_seq, event_id, failed from actions) using (run_id, action_seq);

comment on view edits is 'The text that actions wrote, where the call shows it: by an editor tool, a patch, a shell or a script. One row per replacement or written file.';
comment on column edits.run_id is 'Run that made the call.';
comment on column edits.event_id is 'The call, as in `tool_calls`.';
comment on column edits.seq is 'Order among the run''s edits, from 1.';
comment on column edits.call_seq is 'The call''s `seq` in `tool_calls`.';
comment on column edits.action_seq is 'The action''s `seq` in `actions`.';
comment on column edits.path is 'As in `actions.paths`.';
comment on column edits.form is 'replace, insert, write (the whole file) or pattern (a substitution by sed or perl).';
comment on column edits.old_text is 'What was replaced, or the pattern. For a write, what the run had written there before. Null if it is unknown.';
comment on column edits.new_text is 'What took its place.';
comment on column edits.added is 'Lines added; null if that cannot be told.';
comment on column edits.removed is 'Lines removed; null likewise.';
comment on column edits.failed is 'As in `actions`.';
