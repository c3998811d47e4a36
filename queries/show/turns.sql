-- All that was said and done in the runs in $runs, in order of time. Each row of `messages` is
-- one row here, with its `seq`.
--
-- kind            system, user, assistant, tool (a call with its result), answer, context (a reply
--                 that the run was given), agent (its start), handoff, critique,
--                 error, stop, or aside (a simulated user's own tool call)
-- other_event_id  the event that ends the step; for an agent, the one that it starts under
-- other_agent_id  an agent's parent
-- subject         the kind of hand-off or stop
-- arguments       a call's arguments; for a reply, the calls that it asks for
with places as materialized (
    select run_id, event_id, position, agent_id as holder_id
    from event_tree
    where run_id in (select unnest($runs::varchar[]))
),

steps as materialized (
    select distinct on (run_id, event_id, kind) run_id, event_id, kind, end_event_id, tokens, duration_s
    from _timeline
    where run_id in (select unnest($runs::varchar[])) and kind in ('llm', 'tool')
),

cast_list as materialized (
    select run_id, agent_id, parent_agent_id, name, status, subtree_tokens, duration_s
    from agents
    where run_id in (select unnest($runs::varchar[]))
),

-- With a condition on the type beside that on the run, DuckDB would read every run's payloads.
logged as materialized (
    select
        run_id, event_id, parent_event_id, event_type,
        case when event_type in ('error', 'kill', 'budget_refused', 'depth_refused', 'ending', 'critic_review')
            then payload end as payload
    from events
    where run_id in (select unnest($runs::varchar[]))
),

links as (
    select run_id, event_id as agent_id, parent_event_id from logged
),

said as materialized (
    select * from messages where run_id in (select unnest($runs::varchar[]))
),

-- Calls that are read from one model span share its id, so they meet their results in order.
calls as (
    select *, row_number() over (partition by run_id, event_id, tool_name order by seq) as nth
    from tool_calls
    where run_id in (select unnest($runs::varchar[]))
),

answers as (
    select *, row_number() over (partition by run_id, event_id, tool_name order by seq) as nth
    from said
    where role = 'tool'
),

remarks as (
    select run_id, event_id, event_type, payload from logged where payload is not null
),

turns as (
    select
        said.run_id, seq, said.event_id, agent_id, speaker, text, reasoning,
        case when role = 'system' and speaker = 'final answer' then 'answer'
            when role = 'system' and speaker = 'assistant' then 'context' else role end as kind,
        tool_calls::varchar as arguments, end_event_id as other_event_id, tokens, duration_s,
        -- A message never comes before the one that was said before it.
        max(position) over (partition by said.run_id, agent_id order by seq) as own_position
    from said
    left join places using (run_id, event_id)
    left join (select *, 'assistant' as role from steps where kind = 'llm')
        using (run_id, event_id, role)
    where role <> 'tool'

    union all by name
    select
        coalesce(call.run_id, answer.run_id) as run_id, 'tool' as kind, answer.seq,
        coalesce(call.event_id, answer.event_id) as event_id, end_event_id as other_event_id,
        coalesce(call.agent_id, answer.agent_id) as agent_id,
        coalesce(nullif(answer.text, ''), call.error, call.result ->> '$', answer.text) as text,
        coalesce(call.tool_name, answer.tool_name) as tool_name,
        call.arguments::varchar as arguments, call.tool_call_id as call_id, call.seq as call_seq,
        coalesce(call.failed, answer.failed) as failed, call.duration_s
    from calls as call
    full join answers as answer
        on answer.run_id = call.run_id and answer.event_id = call.event_id
            and answer.tool_name is not distinct from call.tool_name and answer.nth = call.nth
    left join (select * from steps where kind = 'tool') as step
        on step.run_id = call.run_id and step.event_id = call.event_id

    union all by name
    select
        run_id, 'agent' as kind, agent_id as event_id, parent_event_id as other_event_id, agent_id,
        parent_agent_id as other_agent_id, status = 'failed' as failed,
        subtree_tokens as tokens, duration_s
    from cast_list
    left join links using (run_id, agent_id)

    union all by name
    select
        run_id, 'handoff' as kind, event_id, kind as subject, from_agent as speaker, to_agent,
        message as text,
        -- An instruction and its answer are both read with the agent that was given the work.
        if(kind = 'delegation', to_agent_id, from_agent_id) as agent_id,
        -- The span of an agent is its start and its end at once.
        case when kind = 'summary' and event_id = from_agent_id then 2147483647 end as own_position
    from handoffs
    where run_id in (select unnest($runs::varchar[]))

    union all by name
    select
        run_id, 'error' as kind, event_id, end_event_id as other_event_id, agent_id,
        'model call' as subject, error as text, true as failed, llm_calls.duration_s
    from llm_calls
    left join (select * from steps where kind = 'llm') using (run_id, event_id)
    where run_id in (select unnest($runs::varchar[])) and failed

    -- A span holds its own error, where a native agent's is an event among the `remarks`.
    union all by name
    select
        run_id, 'error' as kind, event_id, event_id as agent_id, error as text, true as failed,
        2147483647 as own_position
    from _timeline
    where run_id in (select unnest($runs::varchar[])) and error is not null
        and coalesce(end_event_id, event_id) = event_id

    union all by name
    select
        run_id, 'aside' as kind, event_id, name as tool_name, arguments::varchar as arguments,
        output as text, failed
    from side_calls
    where run_id in (select unnest($runs::varchar[])) and party = 'user' and side_calls.kind = 'tool'

    union all by name
    select
        run_id, event_id, holder_id as agent_id,
        case event_type when 'error' then 'error' when 'critic_review' then 'critique' else 'stop' end
            as kind,
        case event_type when 'ending' then payload ->> 'why' else nullif(event_type, 'error') end
            as subject,
        case event_type
            when 'critic_review' then payload ->> 'critique'
            when 'budget_refused' then format('It asked for {} tokens, and {} were left.',
                payload ->> 'requested', payload ->> 'remaining')
            when 'depth_refused' then format('{} would have run at depth {}, past the limit of {}.',
                payload ->> 'worker', payload ->> 'depth', payload ->> 'limit')
            else array_to_string(payload ->> ['error_type', 'by', 'limit', 'reason', 'message'], ': ')
        end as text,
        event_type <> 'critic_review' as failed
    from remarks
    join places using (run_id, event_id)
    anti join (select run_id, end_event_id as event_id from steps) using (run_id, event_id)
)

select
    turns.run_id, kind, coalesce(own_position, position, 0) as place, seq, turns.event_id,
    other_event_id, turns.agent_id, other_agent_id,
    case when kind in ('system', 'user', 'context', 'aside') then speaker
        when kind = 'assistant' then coalesce(speaker, agent.name)
        when kind = 'handoff' then speaker
        else agent.name end,
    to_agent, subject, text, reasoning, tool_name, arguments, call_id, call_seq,
    coalesce(failed, false), tokens, turns.duration_s
from turns
left join places on places.run_id = turns.run_id and places.event_id = turns.event_id
left join cast_list as agent on agent.run_id = turns.run_id and agent.agent_id = turns.agent_id
order by turns.run_id, place, kind <> 'agent', seq, kind <> 'handoff', call_seq;
