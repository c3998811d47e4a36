-- Grain: one row per model call. Key: run_id, event_id.
-- Needs: _steps where kind = 'llm'
create or replace view llm_calls as
select
    call.run_id,
    agent.agent_id,
    call.event_id,
    coalesce(call.model, agent.model) as model,
    coalesce(call.provider, agent.provider) as provider,
    case when call.status = 'ok' then input_tokens end as input_tokens,
    case when call.status = 'ok' then output_tokens end as output_tokens,
    case when call.status = 'ok' then cached_input_tokens end as cached_input_tokens,
    case when call.status = 'ok' then reasoning_tokens end as reasoning_tokens,
    cost_usd,
    call.started_at,
    seconds_between(call.started_at, call.ended_at) as duration_s,
    call.status = 'failed' as failed,
    call.error,
    call.stop_reason,
    case when call.status = 'ok' then cache_write_tokens end as cache_write_tokens,
    is_stated as _cost_is_stated,
    call.status = 'ok' as _answered,
    call.role is not distinct from 'embedding' as _is_embedding,
    call.n as _n,
    call.end_n as _end_n,
    call.agent_n as _agent_n
from _steps as call
left join (select n, kind, cost_usd, is_stated from _priced_calls) using (n, kind)
left join _agents as agent on agent.n = call.agent_n
where kind = 'llm';

comment on view llm_calls is 'Model calls, including failed and unanswered ones. One row per call.';
comment on column llm_calls.run_id is 'Run that made the call.';
comment on column llm_calls.agent_id is 'Caller; null outside any agent.';
comment on column llm_calls.event_id is 'Event that starts the call.';
comment on column llm_calls.model is 'Model that the call names, else the one that its agent names.';
comment on column llm_calls.provider is 'Who served the model; `simulated` for the runner''s simulated model.';
comment on column llm_calls.input_tokens is 'Prompt tokens, cached ones included; null if unknown or the call failed.';
comment on column llm_calls.output_tokens is 'Generated tokens, reasoning included; null if unknown or the call failed.';
comment on column llm_calls.cached_input_tokens is 'The part of the input that was read from a cache.';
comment on column llm_calls.reasoning_tokens is 'The part of the output that was reasoning.';
comment on column llm_calls.cost_usd is 'US dollars, as given in the log or else at the price on the day of the call; null if the model has no price or usage is unknown.';
comment on column llm_calls.started_at is 'When the request was made.';
comment on column llm_calls.duration_s is 'Seconds from request to answer or error.';
comment on column llm_calls.failed is 'Whether the call ended in an error.';
comment on column llm_calls.error is 'That error''s type and message.';
comment on column llm_calls.stop_reason is 'Why the reply ended, in the provider''s own word.';
comment on column llm_calls.cache_write_tokens is 'The part of the input that was written to a cache.';
