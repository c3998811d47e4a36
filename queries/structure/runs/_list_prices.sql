-- The list prices that the batch needs, from genai-prices. A call that states its cost needs them
-- too, to price a miss of the cache and the results that it carries.
-- Prices change at midnight or, for off-peak rates, on the half hour.
-- Grain: one row per model, provider, service tier, half hour and band of prompt length.
-- Key: model, provider, service_tier, half_hour, min_input_tokens.
-- Needs: _billed_calls where model is not null and input_tokens is not null
-- Then: prices.list_prices
create or replace view _list_prices as
select distinct model, provider, service_tier, half_hour
from _billed_calls
where model is not null and input_tokens is not null;
