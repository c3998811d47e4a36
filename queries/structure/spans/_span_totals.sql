-- Spans that state usage or a cost without being a model call, each with the calls below it.
-- Grain: one row per such span. Key: n.
-- Needs: _span_ancestors where states_usage
create or replace view _span_totals as
with recursive usage_spans as materialized (
    select
        n, run_id, event_id, usage_span_n, kind, is_root, input_tokens, output_tokens,
        cached_input_tokens, stated_cost_usd,
        coalesce(name, span_name) as name,
        if(kind = 'agent', n, agent_n) as agent_n,
        party is null and not coalesce(states_last_call, false)
            and n not in (select unnest(span_ns) from _span_calls) as is_total
    from _span_ancestors
    where states_usage
),

-- The bound keeps a degenerate chain of spans from taking quadratic time.
lineage as (
    select n as below_n, n as above_n, usage_span_n as next_n, 0 as steps from usage_spans
    union all
    select below_n, usage_spans.n, usage_spans.usage_span_n, steps + 1
    from lineage
    join usage_spans on usage_spans.n = next_n
    where steps < 100
),

totals_above as materialized (
    select below_n, above_n from lineage join usage_spans on usage_spans.n = above_n where is_total
),

calls_below as (
    select above_n as n, list(call.n) as call_ns
    from _span_calls as call
    join _span_ancestors as span using (n)
    join totals_above on below_n = span.usage_span_n
    group by above_n
),

outer_totals as (
    select below_n as n, max(above_n) as outer_n from totals_above where below_n <> above_n group by below_n
)

select usage_spans.* exclude (usage_span_n, is_total), call_ns, outer_n
from usage_spans
left join calls_below using (n)
left join outer_totals using (n)
where is_total;
