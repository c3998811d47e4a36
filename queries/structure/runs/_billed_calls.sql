-- The calls to price. A run's stated total is priced like one call if the run used one model on one
-- tier. _run_totals uses that price only if the calls have none.
-- Grain: one row per answered call, the agents' or another party's, and per stated total. Key: n.
-- Needs: _steps where kind in ('llm', 'side_llm', 'totals')
create or replace view _billed_calls as
with calls as (
    select
        call.n, call.run_id, kind,
        coalesce(call.model, agent.model) as model,
        coalesce(call.provider, agent.provider) as provider,
        -- Every other word, such as default, standard or scale, is priced as the standard tier.
        case when lower(service_tier) in ('flex', 'priority', 'batch', 'fast', 'ultrafast', 'offpeak')
            then lower(service_tier) end as service_tier,
        epoch_us(call.started_at) // 1800000000 as half_hour,
        coalesce(lower(inference_geo) = 'us', false) as is_us_only,
        -- Harnesses write 0 for a model that they cannot price. A zero counts if nothing was used,
        -- or if the source gives another call of that model a cost.
        case
            when stated_cost_usd > 0 or input_tokens + coalesce(output_tokens, 0) = 0
                or max(stated_cost_usd) over (partition by call.run_id, coalesce(call.model, agent.model)) > 0
                or (kind = 'totals' and input_tokens is null and count(*) over (partition by call.run_id) = 1)
            then stated_cost_usd
        end as stated_cost_usd,
        input_tokens, output_tokens, cached_input_tokens, cache_write_tokens,
        cache_write_1h_tokens, audio_input_tokens, cached_audio_tokens, audio_output_tokens,
        reasoning_tokens, web_searches,
        1 as requests
    from _steps as call
    left join _agents as agent on agent.n = call.agent_n and kind = 'llm'
    where kind in ('llm', 'side_llm', 'totals') and call.status = 'ok'
),

of_one_model as (
    select
        run_id, min(model) as model, min(provider) as provider, min(service_tier) as service_tier,
        min(half_hour) as half_hour, count(*) as requests
    from calls
    where kind = 'llm' and run_id in (select run_id from calls where kind = 'totals')
    group by run_id
    having count(distinct (model, provider, service_tier)) = 1
)

select * from calls where kind <> 'totals'
union all by name
select
    total.* exclude (model, provider, service_tier, half_hour, requests),
    used.model, used.provider, coalesce(total.service_tier, used.service_tier) as service_tier,
    used.half_hour, used.requests
from calls as total
left join of_one_model as used using (run_id)
where kind = 'totals';
