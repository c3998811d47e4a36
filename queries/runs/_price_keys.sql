-- The list prices that the batch needs. Python looks them up and fills `_list_prices`.
-- Prices change at midnight or, for off-peak rates, on the half hour.
-- Grain: one row per model, provider and half hour.
create or replace view _price_keys as
select distinct model, provider, epoch_us(started_at) // 1800000000 as half_hour
from _steps
where kind = 'llm' and model is not null and input_tokens is not null;
