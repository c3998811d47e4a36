-- Grain: one row per text passed from one agent to another. Key: run_id, seq.
-- Needs: _steps where kind in ('handoff', 'revision') or role = 'worker' or called_by_tool or (kind = 'agent' and parent_agent_n is not null)
create or replace view handoffs as
with delegated as materialized (
    select
        worker.*,
        delegator.name as delegator_name,
        call.input as call_input,
        call.output as call_output
    from _agents as worker
    left join _agents as delegator on delegator.n = worker.parent_agent_n
    left join (select * from _steps where kind = 'delegation') as call on call.n = worker.parent_n
    where worker.received_n is null and (worker.parent_agent_n is not null or worker.role = 'worker')
),

senders as (
    select unnest(sent_ns) as marker_n, n, name, role from _agents
),

receivers as (
    select received_n as marker_n, min(n) as n, arg_min(name, n) as name
    from _agents
    group by received_n
),

passed as (
    select
        run_id, 'delegation' as kind, delegator_name as from_agent, name as to_agent,
        coalesce(input, call_input) as message, agent_id as event_id,
        n as at_n, parent_agent_n as from_n, n as to_n
    from delegated
    union all
    select
        run_id, 'summary', name, delegator_name, coalesce(output, call_output), end_event_id,
        end_n, n, parent_agent_n
    from delegated
    where status = 'ok'
    union all
    select
        step.run_id,
        case step.kind when 'handoff' then 'peer' else 'critique' end,
        case
            when step.kind = 'handoff' then coalesce(step.detail ->> 'from_agent', senders.name)
            when senders.role = 'proposer' then 'critic'
            else senders.name
        end,
        coalesce(step.detail ->> 'to_agent', receivers.name),
        step.input, step.event_id, step.n, senders.n, receivers.n
    from _steps as step
    left join senders on senders.marker_n = step.n
    left join receivers on receivers.marker_n = step.n
    where step.kind in ('handoff', 'revision')
)

select
    passed.run_id,
    row_number() over (partition by passed.run_id order by at_n, kind = 'summary', from_n desc)
        as seq,
    kind,
    from_agent,
    to_agent,
    message,
    event_id,
    sender.agent_id as from_agent_id,
    receiver.agent_id as to_agent_id,
    at_n as _n,
    from_n as _from_n,
    to_n as _to_n
from passed
left join _agents as sender on sender.n = from_n
left join _agents as receiver on receiver.n = to_n;

comment on view handoffs is 'Text passed between agents. One row per message.';
comment on column handoffs.run_id is 'Run in which the text was passed.';
comment on column handoffs.seq is 'Order within the run, from 1.';
comment on column handoffs.kind is 'delegation (an instruction going down), summary (its answer coming back), peer or critique.';
comment on column handoffs.from_agent is 'Name of the sender.';
comment on column handoffs.to_agent is 'Name of the receiver.';
comment on column handoffs.message is 'What was passed; null if the trace does not hold it.';
comment on column handoffs.event_id is 'Event that carries the message.';
comment on column handoffs.from_agent_id is 'The sender in `agents`.';
comment on column handoffs.to_agent_id is 'The receiver in `agents`; null if it never started.';
