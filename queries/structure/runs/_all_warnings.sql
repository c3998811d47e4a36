-- The rows of all models in warnings/.
-- Grain: one row per warning. Key: none.
-- Joins: structure/warnings
-- Kept: never
create or replace view _all_warnings as
select null::varchar as run_id, null::varchar as kind, null::varchar as subject,
    null::varchar as detail
where false;
