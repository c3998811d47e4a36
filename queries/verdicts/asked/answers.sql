-- Grain: one row per run and question that a model has answered. Key: run_id, name.
-- Needs: _given_answers
create or replace view answers as
with modes as (
    select run_id, subject as name, body ->> 'fingerprint' as fingerprint,
        max(note_id) as sorted_at, arg_max(body, note_id) as body
    from _notes
    where kind = 'mode'
    group by all
)

select
    given.run_id, given.name, answer, quote, given.event_id, given.reason, given.model, supported,
    counted_as,
    body ->> 'mode' as mode,
    body ->> 'description' as mode_description,
    repair, better_reply,
    coalesce(given.note_id = verdict.answer_id, false) as is_verdict,
    given.events <> facts.events as is_stale,
    left_out as left_out_chars, parts, turn as message_seq, written_at as answered_at
from _given_answers as given
join _run_facts as facts using (run_id)
join _verdicts as verdict using (run_id)
left join modes
    on modes.run_id = given.run_id and modes.name = given.name
        and modes.fingerprint = given.fingerprint and sorted_at > given.note_id;

comment on view answers is 'What a model said when `tracekit ask` put a question to it. These are its opinions, not findings. One row per run and question.';
comment on column answers.run_id is 'Run that the model read.';
comment on column answers.name is 'The question''s name.';
comment on column answers.answer is 'What the model answered: yes, no, unclear or one of your choices. For `why`: agent, task, environment, grader or unclear.';
comment on column answers.quote is 'The words of the run that the model gave as evidence.';
comment on column answers.event_id is 'Event in which the quote was found.';
comment on column answers.reason is 'The model''s explanation.';
comment on column answers.model is 'The model that answered.';
comment on column answers.supported is 'Whether the quote is really in the run. Null if there is no quote and the answer needs none.';
comment on column answers.counted_as is 'The answer, or unsupported if its quote is not in the run. `--by`, `--where` and rates use this.';
comment on column answers.mode is 'The group that the model sorted this answer into, or other. Null if it was not grouped.';
comment on column answers.mode_description is 'What the model means by that group.';
comment on column answers.repair is 'For `why`: what would have mended the run, in the model''s view.';
comment on column answers.better_reply is 'For `why`: what the agent should have replied at the quote. `tracekit replay --from-why` tests it.';
comment on column answers.is_verdict is 'Whether this answer decides `runs.outcome`, because of `ask --verdict`.';
comment on column answers.is_stale is 'Whether the run''s number of events has changed since the model read it.';
comment on column answers.left_out_chars is 'Characters that were left out to fit the model''s context.';
comment on column answers.parts is 'How many parts the run was read in.';
comment on column answers.message_seq is 'The `seq` in `messages` of the message that holds the quote.';
comment on column answers.answered_at is 'When the answer was given.';
