-- Each loop that the detector found, with what the same call cost after its first time.
-- Grain: one row per loop. Key: none.
-- Needs: _repeated_results
create or replace view _repeated_calls as
select
    third.run_id, third.event_id, 'loop' as kind, third.tool_name as subject,
    sum(tokens)::bigint as tokens, round(sum(cost_usd), 9) as cost_usd, round(sum(call.duration_s), 6) as seconds
from (select third_n, unnest(call_ns[2:]) as n from _repeated_results)
join (select _n as n, duration_s from tool_calls) as call using (n)
join (select _n as third_n, run_id, event_id, tool_name from tool_calls) as third using (third_n)
left join _tool_call_costs using (n)
group by third_n, third.run_id, third.event_id, third.tool_name;
