-- What agents of each name used in the selected runs, for each architecture.
select
    architecture,
    name as agent,
    count(distinct run_id) as runs,
    sum(agents.llm_calls)::bigint as llm_calls,
    sum(agents.tool_calls)::bigint as tool_calls,
    case when count(agents.tokens) = count(*) then sum(agents.tokens)::bigint end as tokens,
    case when count(subtree_tokens) = count(*) then sum(subtree_tokens)::bigint end as subtree_tokens,
    bool_or(simulated) as simulated
from agents
join _selected using (run_id)
group by architecture, name
order by architecture, subtree_tokens desc, tokens desc, agent;
