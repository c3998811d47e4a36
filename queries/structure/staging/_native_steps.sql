-- Native events as steps: each start joined to its end. The columns are those of _steps.
-- Grain: one row per step. Key: n, kind.
-- Kept: never
-- Needs: _start_events
create or replace view _native_steps as
with ends as (
    select
        batch_row as end_row, event_id as end_event_id, event_type = 'error' as ends_in_error,
        timestamp as ended_at, payload as end_payload
    from _batch
    semi join (select end_row as batch_row from _start_events) using (batch_row)
),

inner_agents as (
    select batch_row as inner_row, payload as inner_payload
    from _batch
    semi join (select inner_row as batch_row from _start_events where inner_row is not null) using (batch_row)
),

-- A step that was ended several times has spent what all of those ends state.
spent_earlier as (
    select
        n,
        sum(token_count(columns(* exclude (n, cost_usd))))::bigint,
        sum(cost_amount(cost_usd)) as cost_usd
    from (
        select opener_n as n, unnest(from_json(payload, '{' || spending_fields() || '}'), recursive := true)
        from _batch
        join (from _end_events anti join (select end_n as n from _start_events) using (n)) using (batch_row)
    )
    group by n
),

parsed as (
    select
        *,
        from_json(payload, '{
            "name": "varchar", "worker": "varchar", "worker_name": "varchar",
            "tool_name": "varchar", "role": "varchar", "model": "varchar", "provider": "varchar",
            "arguments": "varchar", "prompt": "varchar", "instruction": "varchar",
            "task_prompt": "varchar", "handoff_message": "varchar", "critique": "varchar",
            "tools": ["varchar"], "tool_call_id": "varchar", "party": "varchar"
        }') as opening,
        from_json(inner_payload, '{
            "name": "varchar", "prompt": "varchar", "model": "varchar", "provider": "varchar",
            "tools": ["varchar"]
        }') as inside,
        from_json(end_payload, '{
            "text": "varchar", "result": "varchar", "final_output": "varchar",
            "error": "varchar", "error_type": "varchar", "message": "varchar",
            "tool_name": "varchar", "model": "varchar", "stop_reason": "varchar",
            "service_tier": "varchar", "inference_geo": "varchar",
            "reasoning": "varchar", "tool_calls": "json",
        ' || spending_fields() || '}') as closing
    from _batch
    join _start_events using (batch_row)
    left join ends using (end_row)
    left join inner_agents using (inner_row)
)

select
    n, end_n, run_id, event_id, end_event_id,
    case
        when kind = 'tool' and (delegates or opening.role = 'supervisor_delegation') then 'delegation'
        else kind
    end as kind,
    nullif(coalesce(opening.tool_name, opening.worker, opening.worker_name, opening.name,
        inside.name, closing.tool_name), '') as name,
    case event_type
        when 'supervisor_start' then 'supervisor'
        when 'worker_start' then 'worker'
        when 'agent_start' then opening.role
        else opening.party
    end as role,
    case when n is distinct from end_n or opening.party is not null then timestamp end as started_at,
    ended_at,
    case
        when ends_in_error
            then coalesce(nullif(concat_ws(': ', closing.error_type, closing.message), ''), 'error')
        when lower(closing.error) in ('true', '1') then coalesce(closing.result, closing.text, 'error')
        when lower(closing.error) not in ('false', '0', '', '{}') then closing.error
    end as error,
    case when end_n is null then 'open' when error is not null then 'failed' else 'ok' end as status,
    coalesce(opening.arguments, opening.instruction, opening.prompt, inside.prompt,
        opening.task_prompt, opening.handoff_message, opening.critique) as input,
    case when not ends_in_error then coalesce(closing.final_output, closing.result, closing.text) end as output,
    coalesce(opening.model, inside.model, closing.model) as model,
    coalesce(opening.provider, inside.provider) as provider,
    coalesce(opening.tools, inside.tools) as tools,
    closing.stop_reason,
    closing.service_tier,
    closing.inference_geo,
    closing.reasoning,
    case when closing.tool_calls not in ('[]', 'null') then closing.tool_calls end as requests,
    opening.tool_call_id as call_id,
    case when event_type in ('llm_call', 'messages') then batch_row end as request_row,
    null::bigint as event_n,
    null::bigint as asked_n,
    known_sum(token_count(closing.usage.input), earlier.input) as input_tokens,
    known_sum(token_count(closing.usage.output), earlier.output) as output_tokens,
    known_sum(token_count(closing.usage.cached_input), earlier.cached_input) as cached_input_tokens,
    known_sum(token_count(closing.usage.cache_write), earlier.cache_write) as cache_write_tokens,
    known_sum(token_count(closing.usage.reasoning), earlier.reasoning) as reasoning_tokens,
    known_sum(token_count(closing.usage.cache_write_1h), earlier.cache_write_1h) as cache_write_1h_tokens,
    known_sum(token_count(closing.usage.audio_input), earlier.audio_input) as audio_input_tokens,
    known_sum(token_count(closing.usage.cached_audio), earlier.cached_audio) as cached_audio_tokens,
    known_sum(token_count(closing.usage.audio_output), earlier.audio_output) as audio_output_tokens,
    known_sum(token_count(closing.usage.web_searches), earlier.web_searches) as web_searches,
    known_sum(cost_amount(closing.cost_usd), earlier.cost_usd) as stated_cost_usd,
    known_sum(token_count(closing.tokens), earlier.tokens) as settled_tokens,
    case when kind not in ('llm', 'tool', 'side_llm', 'side_tool', 'said') then payload::json end as detail
from parsed
left join spent_earlier as earlier using (n);
