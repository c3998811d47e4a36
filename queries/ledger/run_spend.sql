-- What each agent of one run spent, and how often it was refused.
with refusals as (
    select agent_id, count(*) as refusals
    from budget_ledger
    where run_id = $run and status = 'refused'
    group by agent_id
)

select
    run_id, name as agent, agent_id, depth, llm_calls, tool_calls, tokens, subtree_tokens,
    coalesce(refusals, 0) as refusals
from agents
left join refusals using (agent_id)
where run_id = $run
order by seq;
