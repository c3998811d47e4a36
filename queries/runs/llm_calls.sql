-- Grain: one row per model call.
create or replace view llm_calls as
with own_prices as (
    select
        lower(subject) as model_key,
        unnest(from_json(arg_max(body, note_id),
            '{"input": "double", "output": "double", "cached_input": "double", "cache_write": "double"}'))
    from _notes
    where kind = 'price'
    group by lower(subject)
),

calls as (
    select
        *,
        least(coalesce(cached_input_tokens, 0), input_tokens) as read_tokens,
        least(coalesce(cache_write_tokens, 0), input_tokens - read_tokens) as written_tokens
    from _steps
    where kind = 'llm'
),

priced as (
    select
        calls.*,
        case when own.model_key is not null
            then {input: own.input, output: own.output, cached_input: own.cached_input,
                  cache_write: own.cache_write, request: 0}
            else {input: listed.input, output: listed.output, cached_input: listed.cached_input,
                  cache_write: listed.cache_write, request: listed.request}
        end as price
    from calls
    left join own_prices as own on own.model_key = lower(calls.model)
    left join _list_prices as listed
        on listed.model = calls.model
            and listed.provider is not distinct from calls.provider
            and listed.half_hour is not distinct from epoch_us(calls.started_at) // 1800000000
            and calls.input_tokens between listed.min_input_tokens and listed.max_input_tokens
)

select
    priced.run_id,
    agent.agent_id,
    priced.event_id,
    coalesce(priced.model, agent.model) as model,
    coalesce(priced.provider, agent.provider) as provider,
    case when priced.status = 'ok' then input_tokens end as input_tokens,
    case when priced.status = 'ok' then output_tokens end as output_tokens,
    case when priced.status = 'ok' then cached_input_tokens end as cached_input_tokens,
    case when priced.status = 'ok' then reasoning_tokens end as reasoning_tokens,
    case when priced.status = 'ok' then price.request + (
        (input_tokens - read_tokens - written_tokens) * price.input
        + read_tokens * coalesce(price.cached_input, price.input)
        + written_tokens * coalesce(price.cache_write, price.input)
        + output_tokens * price.output) / 1e6
    end as cost_usd,
    priced.started_at,
    seconds_between(priced.started_at, priced.ended_at) as duration_s,
    priced.status = 'failed' as failed,
    priced.error,
    priced.status = 'ok' as _answered,
    priced.n as _n,
    priced.end_n as _end_n,
    priced.agent_n as _agent_n
from priced
left join _agents as agent on agent.n = priced.agent_n;

comment on view llm_calls is 'Model calls, failed and unanswered ones too. One row per call.';
comment on column llm_calls.run_id is 'Run that made the call.';
comment on column llm_calls.agent_id is 'Caller; null outside any agent.';
comment on column llm_calls.event_id is 'Event that starts the call.';
comment on column llm_calls.model is 'Model that the call names, else the one that its agent names.';
comment on column llm_calls.provider is 'Who served the model; `simulated` for the runner''s stand-in.';
comment on column llm_calls.input_tokens is 'Prompt tokens, cached ones included; null if unknown or the call failed.';
comment on column llm_calls.output_tokens is 'Generated tokens, reasoning included; null if unknown or the call failed.';
comment on column llm_calls.cached_input_tokens is 'The part of the input that was read from a cache.';
comment on column llm_calls.reasoning_tokens is 'The part of the output that was reasoning.';
comment on column llm_calls.cost_usd is 'US dollars at the price on the day; null if the model is unpriced or usage is unknown.';
comment on column llm_calls.started_at is 'When the request was made.';
comment on column llm_calls.duration_s is 'Seconds from request to answer or error.';
comment on column llm_calls.failed is 'Whether the call ended in an error.';
comment on column llm_calls.error is 'That error''s type and message.';
