-- Agents. An agent span that records no input or output takes them from the calls around it.
-- Grain: one row per agent. Key: n.
create or replace view _span_agent_steps as
with held as (
    select
        holder_n as n,
        bool_and(kind = 'agent') as holds_only_agents,
        case when count(*) = 1 then min(name) end as only_name
    from _span_ancestors
    where kind <> 'other' and party is null
    group by holder_n
),

declared as materialized (
    select _span_ancestors.*
    from _span_ancestors
    left join held using (n)
    -- Not a workflow around agents, nor a second instrumentation around one.
    where kind = 'agent' and not coalesce(
        holds_only_agents and (name is null or name_key(name) = name_key(only_name)), false)
),

-- Calls made outside any agent are the work of one that the root span stands for.
agentless_runs as (
    select run_id, arg_min(agent_name, n) as agent_name
    from _span_ancestors
    where agent_n is null and party is null
        and (kind = 'tool' or n in (select n from _span_calls where kind <> 'agent'))
    group by run_id
    having run_id not in (select run_id from declared)
        or bool_or(n in (select n from _span_tools where kind = 'delegation'))
),

-- The calls inside an agent's tools stand in only if it has none of its own.
own_calls as (
    select
        run_id, agent_n as caller_n,
        arg_min(instruction.text, (holder_n is distinct from agent_n, n)) as input,
        arg_max_null(step.output, (holder_n is not distinct from agent_n, n)) as output
    from _span_calls
    join (select n, output from _span_llm_steps) as step using (n)
    left join (select n, text from _span_turns where kind = 'instruction') as instruction using (n)
    where party is null and not is_embedding
    group by run_id, agent_n
),

all_agents as (
    select *, n as calls_n from declared
    union all by name
    select
        root.* replace (
            agentless_runs.agent_name as name,
            null as span_name,
            case when kind = 'other' then input end as input,
            case when kind = 'other' then output end as output)
    from _span_ancestors as root
    join agentless_runs using (run_id)
    where is_root and kind <> 'agent'
)

select
    agent.n, agent.end_n, agent.run_id, agent.event_id, 'agent' as kind,
    coalesce(agent.name, agent.span_name) as name,
    agent.started_at, agent.ended_at, agent.error, agent.model, agent.provider,
    coalesce(agent.input, own_calls.input, call.input) as input,
    coalesce(agent.output, own_calls.output, call.output) as output,
    coalesce(agent.holder_kind = 'tool', false) as called_by_tool
from all_agents as agent
left join own_calls on own_calls.run_id = agent.run_id and caller_n is not distinct from calls_n
left join _span_tool_steps as call on call.n = agent.holder_n;
