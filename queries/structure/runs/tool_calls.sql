-- Grain: one row per call of a real tool. Key: run_id, seq.
-- Needs: _steps where kind = 'tool'
create or replace view tool_calls as
with asked as (
    select n, coalesce(asked_n, last_reply_n) as asked_n
    from (
        select n, kind, asked_n, max(n) filter (kind = 'llm')
            over (partition by run_id, agent_n order by n) as last_reply_n
        from _steps
        where kind = 'tool' or (kind = 'llm' and status = 'ok')
    )
    where kind = 'tool'
)

select
    call.run_id,
    row_number() over (partition by call.run_id order by call.n) as seq,
    agent.agent_id,
    call.event_id,
    call.name as tool_name,
    as_json(call.input) as arguments,
    as_json(call.output) as result,
    call.status = 'failed' as failed,
    call.error,
    call.started_at,
    seconds_between(call.started_at, call.ended_at) as duration_s,
    call.call_id as tool_call_id,
    reply.event_id as llm_call_event_id,
    call.status = 'ok' as _succeeded,
    call.n as _n,
    call.end_event_id as _end_event_id,
    call.agent_n as _agent_n
from _steps as call
join asked using (n)
left join (select n, event_id from _steps where kind = 'llm') as reply on reply.n = asked.asked_n
left join _agents as agent on agent.n = call.agent_n
where call.kind = 'tool';

comment on view tool_calls is 'Tool calls, not including delegations. One row per call.';
comment on column tool_calls.run_id is 'Run that made the call.';
comment on column tool_calls.seq is 'Order among the run''s tool calls, from 1.';
comment on column tool_calls.agent_id is 'Caller; null outside any agent.';
comment on column tool_calls.event_id is 'Event that starts the call.';
comment on column tool_calls.tool_name is 'The name that the agent called.';
comment on column tool_calls.arguments is 'The arguments, as JSON; null if the trace does not record them.';
comment on column tool_calls.result is 'The result, as JSON. A string that contains JSON is unwrapped. Null if there is no result yet.';
comment on column tool_calls.failed is 'Whether the call ended in an error.';
comment on column tool_calls.error is 'The error''s message.';
comment on column tool_calls.started_at is 'When the call was made.';
comment on column tool_calls.duration_s is 'Seconds from call to result.';
comment on column tool_calls.tool_call_id is 'The id that the model gave the call, if the trace holds it.';
comment on column tool_calls.llm_call_event_id is 'The model call that asked for it or, failing that, the agent''s last one before it.';
