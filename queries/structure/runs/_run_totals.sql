-- Each run's calls, tokens and cost.
-- Grain: one row per run. Key: run_id.
create or replace view _run_totals as
with attempts as (
    select
        run_id,
        count(*) as llm_calls,
        arg_min(model, (_is_embedding, not _answered, _n)) as model,
        bool_or(provider = 'simulated') as simulated
    from llm_calls
    group by run_id
),

usage as (
    select
        run_id,
        strict_sum(input_tokens)::bigint as input_tokens,
        strict_sum(output_tokens)::bigint as output_tokens,
        sum(cached_input_tokens)::bigint as cached_input_tokens,
        -- A decimal sum does not depend on the order of its terms.
        strict_sum(try_cast(cost_usd as decimal(30, 15)))::double as cost_usd,
        count(input_tokens) + count(output_tokens) > 0 as has_usage,
        bool_and(_cost_is_stated) as cost_is_stated
    from llm_calls
    where _answered
    group by run_id
),

-- A total that is stated for the run stands in for what its calls leave unknown. One that covers
-- other calls than these does so only where they state no usage at all, or where it
-- states the cost of these and more.
stated_totals as (
    select run_id, total.input_tokens, total.output_tokens, total.cached_input_tokens,
        price.cost_usd, is_stated
    from (select * from _steps where kind = 'totals') as total
    left join (select n, kind, cost_usd, is_stated from _priced_calls) as price using (n, kind)
    left join usage using (run_id)
    where (detail ->> 'partial') is null or has_usage is not true
        or ((detail ->> 'includes_calls') = 'true' and is_stated
            and coalesce(total.input_tokens >= usage.input_tokens, true))
    qualify row_number() over (partition by run_id order by n desc) = 1
),

tool_use as (
    select run_id, count(*) as tool_calls, count(*) filter (failed) as tool_errors
    from tool_calls
    group by run_id
),

workers as (
    select run_id, count(*) as delegations from _agents where role = 'worker' group by run_id
),

-- A run with no agent made no call, unless its steps were not read. Then its counts are unknown.
unseen as (
    select distinct run_id, true as is_unseen from _unread_parts anti join _agents using (run_id) where _hides_actions
),

spend as (
    select run_id, strict_sum(tokens)::bigint as tokens from budget_ledger group by run_id
)

select
    run_id,
    coalesce(attempts.llm_calls, if(is_unseen, null, 0)) as llm_calls,
    coalesce(tool_use.tool_calls, if(is_unseen, null, 0)) as tool_calls,
    coalesce(tool_errors, if(is_unseen, null, 0)) as tool_errors,
    coalesce(delegations, if(is_unseen, null, 0)) as delegations,
    coalesce(usage.input_tokens, stated_totals.input_tokens) as input_tokens,
    coalesce(usage.output_tokens, stated_totals.output_tokens) as output_tokens,
    if(usage.input_tokens is null, coalesce(stated_totals.cached_input_tokens, usage.cached_input_tokens),
        usage.cached_input_tokens) as cached_input_tokens,
    coalesce(tokens, stated_totals.input_tokens + stated_totals.output_tokens) as tokens,
    -- What the source states wins over the price list, and the calls' word over the run's.
    case
        when cost_is_stated then usage.cost_usd
        when stated_totals.is_stated then stated_totals.cost_usd
        else coalesce(usage.cost_usd, stated_totals.cost_usd)
    end as cost_usd,
    model,
    simulated
from _run_extents
left join attempts using (run_id)
left join usage using (run_id)
left join stated_totals using (run_id)
left join tool_use using (run_id)
left join workers using (run_id)
left join unseen using (run_id)
left join spend using (run_id);
