-- Grain: one row per call. Key: run_id, seq.
-- Needs: _steps where kind in ('side_llm', 'side_tool')
create or replace view side_calls as
select
    run_id,
    row_number() over (partition by run_id order by n) as seq,
    event_id,
    role as party,
    if(kind = 'side_llm', 'llm', 'tool') as kind,
    name,
    model,
    input_tokens,
    output_tokens,
    cost_usd,
    case when kind = 'side_tool' then as_json(input) end as arguments,
    output,
    status = 'failed' as failed
from _steps
left join (select n, kind, cost_usd from _priced_calls) using (n, kind)
where kind in ('side_llm', 'side_tool');

comment on view side_calls is 'Calls by judges and simulated users. They are left out of the run''s totals. One row per call.';
comment on column side_calls.run_id is 'Run that the call belongs to.';
comment on column side_calls.seq is 'Order among the run''s side calls, from 1.';
comment on column side_calls.event_id is 'Event that holds the call.';
comment on column side_calls.party is 'judge or user.';
comment on column side_calls.kind is 'llm or tool.';
comment on column side_calls.name is 'The tool or, for a model call, the scorer.';
comment on column side_calls.model is 'Model that was called.';
comment on column side_calls.input_tokens is 'Prompt tokens, cached ones included.';
comment on column side_calls.output_tokens is 'Generated tokens, reasoning included.';
comment on column side_calls.cost_usd is 'US dollars; null if the model is unpriced or usage is unknown.';
comment on column side_calls.arguments is 'A tool''s arguments, as JSON.';
comment on column side_calls.output is 'The reply, or the tool''s result.';
comment on column side_calls.failed is 'Whether the call ended in an error.';
