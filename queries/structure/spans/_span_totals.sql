-- Spans that state usage or a cost without being a model call, each with the calls below it.
-- Grain: one row per such span.
-- Needs: _span_places where states_usage
create or replace view _span_totals as
with recursive staters as materialized (
    select
        n, run_id, event_id, stater_n, kind, is_root, span_name, input_tokens, output_tokens,
        cached_input_tokens, stated_cost_usd,
        coalesce(name, span_name) as name,
        if(kind = 'agent', n, agent_n) as agent_n,
        party is null and not coalesce(states_last_call, false)
            and n not in (select unnest(span_ns) from _span_calls) as is_total
    from _span_places
    where states_usage
),

-- The bound keeps a degenerate chain of spans from taking quadratic time.
lineage as (
    select n as below_n, n as above_n, stater_n as next_n, 0 as steps from staters
    union all
    select below_n, staters.n, staters.stater_n, steps + 1
    from lineage
    join staters on staters.n = next_n
    where steps < 100
),

totals_above as materialized (
    select below_n, above_n from lineage join staters on staters.n = above_n where is_total
),

calls_below as (
    select above_n as n, list(call.n) as call_ns
    from _span_calls as call
    join _span_places as span using (n)
    join totals_above on below_n = span.stater_n
    group by above_n
),

outer_totals as (
    select below_n as n, max(above_n) as outer_n from totals_above where below_n <> above_n group by below_n
)

select staters.* exclude (stater_n, is_total), call_ns, outer_n
from staters
left join calls_below using (n)
left join outer_totals using (n)
where is_total;
