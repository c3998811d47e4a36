-- Grain: one row per agent. Key: run_id, agent_id.
create or replace view agents as
with recursive model_use as (
    select
        _agent_n as n,
        count(*) as llm_calls
    from llm_calls
    group by _agent_n
),

usage as (
    select
        _agent_n as n,
        strict_sum(input_tokens)::bigint as input_tokens,
        strict_sum(output_tokens)::bigint as output_tokens
    from llm_calls
    where _answered
    group by _agent_n
),

tool_use as (
    select _agent_n as n, count(*) as tool_calls, count(*) filter (failed) as tool_errors
    from tool_calls
    group by _agent_n
),

spend as (
    select _agent_n as n, strict_sum(tokens)::bigint as tokens, true as has_rows
    from budget_ledger
    group by _agent_n
),

own as materialized (
    select
        n, parent_agent_n, depth,
        case
            when has_rows then tokens
            -- Spending nothing is only known to be zero in a run that counts tokens at all.
            when run_id in (select run_id from budget_ledger where tokens is not null) then 0
        end as tokens
    from _agents
    left join spend using (n)
),

-- One level at a time from the deepest, so that a long chain of agents costs linear time.
subtrees as (
    select * from own where depth = (select max(depth) from own)
    union all
    select
        own.n, own.parent_agent_n, own.depth,
        own.tokens + case when below.n is null then 0 else below.tokens end
    from (select distinct depth - 1 as depth from subtrees) as level
    join own on own.depth = level.depth
    left join (
        select parent_agent_n as n, strict_sum(tokens)::bigint as tokens
        from subtrees
        group by parent_agent_n
    ) as below on below.n = own.n
)

select
    agent.run_id,
    agent.agent_id,
    parent.agent_id as parent_agent_id,
    agent.name,
    agent.role,
    agent.depth,
    coalesce(model_use.llm_calls, 0) as llm_calls,
    coalesce(tool_use.tool_calls, 0) as tool_calls,
    own.tokens,
    subtrees.tokens as subtree_tokens,
    usage.input_tokens,
    usage.output_tokens,
    coalesce(tool_use.tool_errors, 0) as tool_errors,
    agent.status,
    agent.started_at,
    seconds_between(agent.started_at, agent.ended_at) as duration_s,
    row_number() over (partition by agent.run_id order by agent.n) as seq
from _agents as agent
join own on own.n = agent.n
join subtrees on subtrees.n = agent.n
left join _agents as parent on parent.n = agent.parent_agent_n
left join model_use on model_use.n = agent.n
left join usage on usage.n = agent.n
left join tool_use on tool_use.n = agent.n;

comment on view agents is 'Agents and what each one used. One row per agent in a run; each delegation starts a new one.';
comment on column agents.run_id is 'Run that the agent took part in.';
comment on column agents.agent_id is 'Id of the event that starts it; unique within its run.';
comment on column agents.parent_agent_id is 'Agent that delegated to it; null at the top level.';
comment on column agents.name is 'Its own name, else the one in its hand-off, else its role.';
comment on column agents.role is 'supervisor, worker, peer, proposer, critic, reviser or agent, unless the trace gives another role.';
comment on column agents.depth is 'Levels of delegation above it; 0 for a top-level agent.';
comment on column agents.llm_calls is 'Its own model calls, including failed ones.';
comment on column agents.tool_calls is 'Its own tool calls, not counting delegations.';
comment on column agents.tokens is 'The sum of its own rows in `budget_ledger`; null if any is unknown.';
comment on column agents.subtree_tokens is 'Its tokens and those of every agent below it.';
comment on column agents.input_tokens is 'Prompt tokens of its own model calls.';
comment on column agents.output_tokens is 'Generated tokens of its own model calls.';
comment on column agents.tool_errors is 'Its own tool calls that failed.';
comment on column agents.status is 'ok if it finished, failed if an error ended it, else open.';
comment on column agents.started_at is 'When it started.';
comment on column agents.duration_s is 'Seconds from start to end; null while it is open.';
comment on column agents.seq is 'Order of starting within the run, from 1.';
