-- Grain: one row per attempt to get an answer, or to group some. Key: run_id, attempt_id.
-- Needs: _notes where kind = 'attempt'
create or replace view ask_spend as
select distinct on (run_id, body ->> 'attempt_id')
    run_id,
    subject as name,
    unnest(from_json(body, '{
        "attempt_id": "varchar", "step": "varchar", "model": "varchar", "calls": "bigint",
        "input_tokens": "bigint", "output_tokens": "bigint", "cost_usd": "double", "problem": "varchar"
    }'))
from _notes
semi join _run_facts using (run_id)
where kind = 'attempt'
order by note_id;

comment on view ask_spend is 'What `tracekit ask` spent, also on replies that could not be used. It is in none of the runs'' totals. One row per attempt.';
comment on column ask_spend.run_id is 'Run that was asked about; for grouping, the first of those that were sorted together.';
comment on column ask_spend.name is 'The question''s name.';
comment on column ask_spend.attempt_id is 'Tells a run''s attempts apart.';
comment on column ask_spend.step is 'answer or grouping.';
comment on column ask_spend.model is 'The model that was asked.';
comment on column ask_spend.calls is 'Replies received; a run that is read in parts takes several.';
comment on column ask_spend.input_tokens is 'Prompt tokens; null if a reply lacks the figure.';
comment on column ask_spend.output_tokens is 'Generated tokens; null if a reply lacks the figure.';
comment on column ask_spend.cost_usd is 'US dollars; null if the model has no price, or a reply no usage.';
comment on column ask_spend.problem is 'Why the attempt gave no answer: malformed, refused, cut short or failed, with the details.';
