-- What each tool's results cost in the selected runs, as later calls sent them again. An estimate.
select
    tool_name,
    sum(results)::bigint as results,
    sum(carried.tokens)::bigint as tokens,
    sum(carried.cost_usd) as cost_usd,
    count(*) filter (carried.cost_usd is null) as unpriced_runs,
    unnest(arg_max({run_id: run_id, event_id: costliest_event_id},
        (coalesce(carried.cost_usd, 0), carried.tokens, run_id)))
from _carried_results as carried
semi join _selected using (run_id)
group by tool_name
order by cost_usd desc nulls last, tokens desc, tool_name;
