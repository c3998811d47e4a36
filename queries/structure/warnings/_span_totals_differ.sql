-- Totals on an agent, root or wrapper span that differ from the sum of the calls. Producers include
-- different calls in such a total, so it is accepted if it matches any of the sums below.
-- Grain: one row per run, figure and span name. Key: run_id, kind, subject.
-- Needs: _span_totals where call_ns is not null
create or replace view _span_totals_differ as
with totals as materialized (
    select * from _span_totals where call_ns is not null and (is_root or kind <> 'other')
),

calls as materialized (
    select
        total.n, call.n as call_n, call.is_embedding, call.party is not null as is_side,
        call.agent_n is not distinct from total.agent_n as is_own,
        call.input_tokens, call.output_tokens, priced.cost_usd
    from (select n, agent_n, unnest(call_ns) as call_n from totals) as total
    join _span_calls as call on call.n = total.call_n
    join _priced_calls as priced on priced.n = call.n
),

readings as (
    select
        n, reading,
        strict_sum(input_tokens) as input_tokens,
        strict_sum(output_tokens) as output_tokens,
        strict_sum(cost_usd) as cost_usd
    from (select *, max(call_n) filter (is_own) over (partition by n) as last_n from calls),
        unnest(['all', 'all chats', 'own', 'own chats', 'last', 'with judges']) as kinds(reading)
    where (reading = 'with judges' or not is_side)
        and not (is_embedding and reading like '%chats')
        and (is_own or reading not like 'own%')
        and (reading <> 'last' or call_n = last_n)
    group by n, reading
),

-- An agent that is invoked again may go on counting.
ours as (
    select n, reading, input_tokens, output_tokens, cost_usd from readings
    union all
    select
        n, 'so far', sum(readings.input_tokens) over so_far, sum(readings.output_tokens) over so_far,
        sum(cost_usd) over so_far
    from readings
    join totals using (n)
    where reading = 'own'
    window so_far as (partition by run_id, name order by n)
),

compared as (
    select
        run_id, n, excerpt(coalesce(any_value(name), 'unnamed span'), 200) as name,
        any_value(total.input_tokens) as stated_input, any_value(total.output_tokens) as stated_output,
        any_value(stated_cost_usd) as stated_cost,
        any_value(ours.input_tokens) filter (reading = 'all') as counted_input,
        any_value(ours.output_tokens) filter (reading = 'all') as counted_output,
        any_value(cost_usd) filter (reading = 'all') as counted_cost,
        bool_or(coalesce(total.input_tokens = ours.input_tokens, true)
            and coalesce(total.output_tokens = ours.output_tokens, true)) as tokens_fit,
        bool_or(not coalesce(costs_differ(stated_cost_usd, cost_usd), false)) as cost_fits
    from totals as total
    join ours using (n)
    group by run_id, n
)

select
    run_id, 'total_differs' as kind, name as subject,
    arg_min(tokens_compared(
        'The span of ' || name, stated_input, stated_output, counted_input, counted_output), n) as detail
from compared
where not tokens_fit
group by run_id, name
union all
select run_id, 'cost_differs', name,
    arg_min(costs_compared('The span of ' || name, stated_cost, counted_cost), n)
from compared
where not cost_fits
group by run_id, name;
