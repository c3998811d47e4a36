-- Each loop that the detector found, with what the same call cost after its first time.
-- Grain: one row per loop. Key: none.
-- Needs: _loop
create or replace view _repeated_calls as
with loops as (
    select run_id, n, event_id, tool_name, json_normalize(arguments) as arguments, result
    from tool_calls
    join (select run_id, event_id, n from _loop) using (run_id, event_id)
),

repeats as (
    select loops.run_id, loops.n, loops.event_id, loops.tool_name, call._n, call.duration_s
    from tool_calls as call
    join loops on loops.run_id = call.run_id and loops.tool_name = call.tool_name
        and loops.arguments = json_normalize(call.arguments) and loops.result is not distinct from call.result
    qualify call._n > min(call._n) over (partition by loops.n)
)

select
    run_id, event_id, 'loop' as kind, tool_name as subject,
    sum(tokens)::bigint as tokens, round(sum(cost_usd), 9) as cost_usd, round(sum(duration_s), 6) as seconds
from repeats
left join _tool_call_costs as cost on cost.n = _n
group by run_id, repeats.n, event_id, tool_name;
