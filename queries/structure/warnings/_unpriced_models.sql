-- Models whose usage is known, but whose price is missing or incomplete. This includes local models,
-- but not the runner's simulated model.
-- Grain: one row per run, kind and model. Key: run_id, kind, subject.
-- Needs: _priced_calls where (lacks_price or lacking_rate is not null) and provider is distinct from 'simulated'
create or replace view _unpriced_models as
with gaps as (
    select
        run_id,
        model,
        lacks_price,
        min(service_tier) filter (is_listed) as tier,
        min(lacking_rate) as rate,
        concat('[model.', to_json(left(model, 200)), '.' || tier, ']') as entry
    from _priced_calls as call
    where (lacks_price or lacking_rate is not null) and provider is distinct from 'simulated'
        -- A cost that is stated for the run leaves nothing unknown about its total.
        and (kind = 'side_llm' or run_id not in (
            select run_id from _priced_calls where kind = 'totals' and is_stated))
        and (kind <> 'totals' or (model is not null and run_id not in (
            select run_id from _priced_calls where kind = 'llm' and cost_usd is not null)))
    group by run_id, model, lacks_price
)

select
    run_id,
    if(lacks_price, 'unpriced_model', 'unpriced_usage') as kind,
    model as subject,
    case
        when model is null then 'Model calls have usage but name no model, so their cost is unknown.'
        when lacks_price then concat(
            'No price is known for ', excerpt(model, 200), ' on the ' || tier || ' tier',
            ', so its cost is null. Write ', entry, ' with `input` and `output` in dollars a million',
            ' tokens in prices.toml, and run `tracekit ingest --prices prices.toml`.')
        else concat(
            'No `', rate, '` rate is known for ', excerpt(model, 200), ', so its cost is too low.',
            ' Write its rates under ', entry,
            ' in prices.toml, and run `tracekit ingest --prices prices.toml`.')
    end as detail
from gaps;
