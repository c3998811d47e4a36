-- Where each selected run would have stopped under a pool of $pool tokens: at the first request
-- that is larger than what is left. Without budget events, a call requests what it spent.
with entries as (
    select
        run_id, seq, agent,
        coalesce(requested, budget_ledger.tokens) as requested,
        $pool - lag(spent_so_far, 1, 0) over (partition by run_id order by seq)
            as remaining
    from budget_ledger
    semi join _selected using (run_id)
),

stops as (
    select *
    from entries
    where requested > remaining
    qualify row_number() over (partition by run_id order by seq) = 1
)

select
    run_id, architecture, task, outcome, tokens,
    case when stops.seq is not null then true when tokens is not null then false end as would_stop,
    stops.seq, stops.agent, stops.requested, stops.remaining, simulated
from _selected
left join stops using (run_id)
order by architecture, task, trial, run_id;
