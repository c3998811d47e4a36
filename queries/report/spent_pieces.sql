-- What the selected runs spent, in pieces that each have one model and one day. A piece is a
-- model call, or else a whole run: one with no call, or whose stated totals are not its calls' sum.
with call_sums as (
    select run_id, sum(cost_usd) as cost_usd, sum(input_tokens + output_tokens) as tokens
    from llm_calls
    group by run_id
),

chosen as (
    select
        _selected.*,
        call_sums.run_id is null
            or coalesce(abs(_selected.cost_usd - coalesce(call_sums.cost_usd, 0)) > 1e-9, false)
            or coalesce(input_tokens + output_tokens <> coalesce(call_sums.tokens, 0), false)
            as whole
    from _selected
    left join call_sums using (run_id)
)

select
    run_id, group_key, simulated, whole,
    coalesce(calls.model, chosen.model) as model,
    coalesce(calls.started_at, chosen.started_at) as started_at,
    1 as llm_calls,
    calls.input_tokens, calls.cached_input_tokens, calls.output_tokens, calls.cost_usd,
    chosen.input_tokens + chosen.output_tokens is null and not failed
        and calls.input_tokens + calls.output_tokens is null as uncounted,
    chosen.cost_usd is null and not failed and calls.cost_usd is null as unpriced
from chosen
join llm_calls as calls using (run_id)
where not whole
union all
select
    run_id, group_key, simulated, whole, model, started_at, llm_calls,
    input_tokens, cached_input_tokens, output_tokens, cost_usd,
    input_tokens + output_tokens is null and (coalesce(llm_calls, 1) > 0 or tokens > 0 or cost_usd > 0) is true,
    cost_usd is null and (coalesce(llm_calls, 1) > 0 or tokens > 0 or input_tokens > 0) is true
from chosen
where whole;
