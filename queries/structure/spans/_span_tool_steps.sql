-- Tool calls, delegations and hand-offs. What a tool's span leaves out comes from the messages,
-- and so does the whole call where only the model's client is traced.
-- Grain: one row per call or hand-off. Key: n, kind.
create or replace view _span_tool_steps as
with requests as materialized (
    select
        request.n as asked_n, request.place, request.name, request.call_id, request.arguments,
        request.text as result, request.failed, request.tool_n, request.answered_n,
        call.run_id, call.event_id, call.end_n, call.ended_at, call.agent_n
    from _span_turns as request
    join _span_calls as call using (n)
    where request.kind = 'request'
),

with_span as materialized (
    select tool.*, request.asked_n, request.arguments, request.result, request.call_id as asked_id
    from _span_tools as tool
    left join requests as request on request.tool_n = tool.n
),

tracing as (
    select
        run_id,
        bool_or(kind = 'handoff') as hands_off,
        -- Such a span may be the run of a request that goes by another name.
        bool_or(kind <> 'handoff' and asked_n is null) as has_unasked_span,
        list(distinct name) as traced_names
    from with_span
    where party is null
    group by run_id
),

agent_names as (
    select run_id, list(distinct name_key(name)) as agent_names
    from _span_ancestors
    where kind = 'agent' and name_key(name) <> ''
    group by run_id
),

without_span as (
    select
        request.*,
        request.end_n + row_number() over (partition by request.end_n order by asked_n, place) as n
    from requests as request
    left join tracing using (run_id)
    left join agent_names using (run_id)
    left join _span_ancestors as agent on agent.n = request.agent_n
    where tool_n is null
        -- Where tools have spans, a request without one did not run, unless it has a result.
        and (traced_names is null or (answered_n is not null and not has_unasked_span
            and not list_contains(traced_names, request.name)))
        -- A request for another agent is a delegation or a hand-off, which the agents' spans show.
        and not coalesce(hands_off and starts_with(request.name, 'transfer_'), false)
        and not coalesce(list_bool_or(list_transform(agent_names, lambda other:
            other is distinct from name_key(agent.name) and ends_with(name_key(request.name), other))), false)
)

select
    n, run_id, event_id, started_at, error, asked_n, ended_at,
    case when not (is_paused and kind = 'tool') then end_n end as end_n,
    case when party is null then kind else 'side_tool' end as kind,
    party as role,
    case when kind <> 'handoff' then name end as name,
    coalesce(call_id, asked_id) as call_id,
    -- A hand-off shares the whole history, so it has no message.
    case
        when kind = 'handoff' then null
        -- A span may record arguments without their names, which the request still has.
        when starts_with(input, '{') then input
        else coalesce(arguments, input)
    end as input,
    case when kind <> 'handoff' then coalesce(output, case when not is_paused then result end) end as output,
    case when kind = 'handoff' then json_object('to_agent', name) end as detail
from with_span
where party is null or kind <> 'handoff'
union all by name
select
    n, asked_n as event_n, asked_n, answered_n, run_id, event_id, name, call_id,
    case when answered_n is not null then n end as end_n,
    'tool' as kind,
    ended_at as started_at,
    arguments as input,
    result as output,
    case when failed then coalesce(result, 'error') end as error
from without_span
-- `_order` leaves this much room after a span.
where n - end_n < 1024;
