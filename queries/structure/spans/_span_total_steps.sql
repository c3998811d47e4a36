-- A run's stated totals, from its outermost spans that have one. They are used only if every call is
-- below one and each is the sum of the totals inside it, since some count only their own calls.
-- Grain: at most one row per trace. Key: run_id.
-- Needs: _span_totals
create or replace view _span_total_steps as
with inner_sums as (
    select outer_n as n, sum(input_tokens) as inner_input from _span_totals group by outer_n
),

outermost as (
    select
        run_id,
        min(n) as n,
        arg_min(event_id, n) as event_id,
        strict_sum(input_tokens)::bigint as input_tokens,
        strict_sum(output_tokens)::bigint as output_tokens,
        sum(cached_input_tokens)::bigint as cached_input_tokens,
        strict_sum(try_cast(stated_cost_usd as decimal(30, 15)))::double as stated_cost_usd,
        sum(coalesce(len(call_ns), 0)) as calls_covered,
        bool_and(coalesce(inner_input = input_tokens, true)) as adds_up,
        bool_or(call_ns is null) as has_bare_total
    from _span_totals
    left join inner_sums using (n)
    where outer_n is null
    group by run_id
),

counted as (
    select run_id, count(*) as calls, count(party) as side_calls, sum(input_tokens) as counted_input
    from _span_calls
    group by run_id
)

select
    n, run_id, event_id, 'totals' as kind, input_tokens, output_tokens, cached_input_tokens,
    stated_cost_usd
from outermost
left join counted using (run_id)
where adds_up and calls_covered = coalesce(calls, 0) and coalesce(side_calls, 0) = 0
    and (calls is null or not has_bare_total)
    and coalesce(counted_input = input_tokens, true);
