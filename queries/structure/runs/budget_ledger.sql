-- A run's ledger comes from its budget events if it has any, and otherwise from its model usage.
-- Grain: one row per spend or refusal. Key: run_id, seq.
create or replace view budget_ledger as
with budget_steps as materialized (
    select * from _steps where kind in ('reservation', 'budget_refused')
),

entries as (
    select
        run_id, end_n as n, agent_n, end_event_id as event_id, 'spent' as status,
        case when n <> end_n then token_count(try_cast(detail ->> 'tokens' as double)) end
            as requested,
        settled_tokens as tokens,
        null::bigint as stated_remaining
    from budget_steps
    where kind = 'reservation' and status = 'ok'
    union all
    select
        run_id, n, agent_n, event_id, 'refused',
        token_count(try_cast(detail ->> 'requested' as double)), 0,
        try_cast(detail ->> 'remaining' as bigint)
    from budget_steps
    where kind = 'budget_refused'
    union all
    select run_id, _end_n, _agent_n, event_id, 'spent', null, input_tokens + output_tokens, null
    from llm_calls
    anti join budget_steps using (run_id)
    where _answered
),

running as (
    select
        *,
        row_number() over so_far as seq,
        case when count(tokens) over so_far = seq then (sum(tokens) over so_far)::bigint end as total
    from entries
    window so_far as (partition by run_id order by n, event_id rows unbounded preceding)
)

select
    running.run_id,
    seq,
    agent.name as agent,
    running.status,
    requested,
    tokens,
    -- A refusal knows better: other calls may have held reservations at the time.
    coalesce(stated_remaining, pool_tokens - total) as remaining,
    total as spent_so_far,
    agent.agent_id,
    event_id,
    running.n as _n,
    agent_n as _agent_n
from running
join _run_setups using (run_id)
left join _agents as agent on agent.n = agent_n;

comment on view budget_ledger is 'Who spent a run''s tokens, in order. One row per spend or refusal.';
comment on column budget_ledger.run_id is 'Run that owns the pool.';
comment on column budget_ledger.seq is 'Order within the run, from 1. Spending is ordered by when it was settled, not when it was reserved.';
comment on column budget_ledger.agent is 'Name of the agent that asked.';
comment on column budget_ledger.status is 'spent or refused.';
comment on column budget_ledger.requested is 'Tokens asked for before the call; null in a run without budget events.';
comment on column budget_ledger.tokens is 'Tokens really spent; 0 for a refusal, null if unknown.';
comment on column budget_ledger.remaining is 'Tokens left in the pool afterwards; negative if overdrawn, null without a pool.';
comment on column budget_ledger.spent_so_far is 'The run''s total up to and including this row; null from the first unknown amount on.';
comment on column budget_ledger.agent_id is 'The agent in `agents`.';
comment on column budget_ledger.event_id is 'The settlement, refusal or model call.';
