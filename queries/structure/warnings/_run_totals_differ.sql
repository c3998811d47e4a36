-- Totals that a log states for a whole run, and that its calls do not add up to.
-- Grain: one row per run and figure. Key: run_id, kind, subject.
-- Needs: _steps where kind = 'totals' and detail is not null
create or replace view _run_totals_differ as
with stated as (
    select
        run_id, input_tokens, output_tokens, stated_cost_usd,
        try_cast(detail ->> 'llm_calls' as bigint) as calls,
        coalesce((detail ->> 'partial') = 'true', false) as is_partial
    from _steps
    -- What spans state is compared in _span_totals_differ, and has no detail.
    where kind = 'totals' and detail is not null
    qualify row_number() over (partition by run_id order by n desc) = 1
),

counted as (
    select
        run_id,
        count(*) as attempts,
        count(*) filter (_answered) as answers,
        -- Where no call states usage, the total stands in, and there is nothing to compare.
        sum(input_tokens) as counted_input,
        sum(output_tokens) as counted_output,
        strict_sum(if(_answered, cost_usd, 0)) as counted_cost
    from llm_calls
    group by run_id
),

compared as materialized (
    select * from stated join counted using (run_id) where not is_partial
)

select
    run_id, 'total_differs' as kind, 'tokens' as subject,
    tokens_compared('The log', input_tokens, output_tokens, counted_input, counted_output) as detail
from compared
where input_tokens <> counted_input or output_tokens <> counted_output
union all
select run_id, 'cost_differs', 'cost', costs_compared('The log', stated_cost_usd, counted_cost)
from compared
where costs_differ(stated_cost_usd, counted_cost)
union all
select
    run_id, 'total_differs', 'model calls',
    format('The log states {} model calls, but holds {}.', thousands(calls), thousands(attempts))
from compared
where calls not between answers and attempts;
