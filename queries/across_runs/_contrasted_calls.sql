-- The calls of the `_contrasted_runs` whose weight is not 0. Most of a tool's calls in the data set
-- decide its `tier`: 1 if it changes something, 2 if that is unknown, 3 for a look-up or a hand-over.
-- Grain: one row per call. Key: run_id, seq.
create or replace view _contrasted_calls as
with tools as (
    select
        dataset, tool_name,
        coalesce(case when avg(hands_over::integer) >= 0.5 then 3 end,
            case when avg(changes::integer) >= 0.5 then 1 when count(changes) > 0 then 3 end, 2) as tier
    from _call_effects
    join runs using (run_id)
    where succeeded
    group by dataset, tool_name
),

weighty as materialized (
    from _contrasted_runs where weight > 0
)

select
    run.run_id, task_n, passed, passes, weight, call.seq, call.event_id, actor, call.tool_name, succeeded,
    hands_over, coalesce(tier, 2) as tier, coalesce(own.arguments, side.arguments) as arguments
from weighty as run
join _call_effects as call using (run_id)
left join tools on tools.dataset is not distinct from run.dataset and tools.tool_name = call.tool_name
-- Calls that are read from one model span share its id.
left join (from tool_calls semi join weighty using (run_id)) as own
    on own.run_id = run.run_id and own.seq = call.tool_seq
left join (from side_calls semi join weighty using (run_id) where kind = 'tool') as side
    on side.run_id = run.run_id and side.event_id = call.event_id and actor = 'user'
-- `_coding_divergences` contrasts these by what they did.
where (run.run_id, call.tool_seq) not in (select (run_id, call_seq) from actions) or call.tool_seq is null;
