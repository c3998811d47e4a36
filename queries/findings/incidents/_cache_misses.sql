-- A call that read under half of the previous prompt from the cache, though its own prompt was no
-- shorter, in a run that uses the cache. The subject is what the log shows to have come before it.
-- Grain: one row per such call. Key: run_id, event_id.
-- Needs: llm_calls where cached_input_tokens > 0 or cache_write_tokens > 0
create or replace view _cache_misses as
with misses as materialized (
    select *, previous_input - cached_input_tokens as tokens
    from _prompt_growth
    semi join (select run_id from llm_calls where cached_input_tokens > 0 or cache_write_tokens > 0) using (run_id)
    where cached_input_tokens < previous_input / 2 and input_tokens >= previous_input
),

new_instructions as (
    select distinct run_id, event_id, true as has_new_instructions
    from messages
    where role = 'system' and speaker is null
)

select
    run_id, event_id, 'cache_miss' as kind,
    case
        -- Providers keep a prompt for five minutes, or at a price for an hour.
        when pause_s > 3600 then 'after a pause of over an hour'
        when pause_s > 300 then 'after a pause of over 5 minutes'
        when has_new_instructions then 'after a changed system prompt'
        when previous_input < 1024 then 'with a prompt too short for most caches'
        when pause_s is not null then 'with no pause: the start of the prompt may have changed'
        else 'with no cause in the log'
    end as subject,
    tokens,
    coalesce(least(tokens, written_tokens) * miss_written_usd, 0)
        + greatest(tokens - written_tokens, 0) * miss_unwritten_usd as cost_usd
from misses
left join (select n, miss_written_usd, miss_unwritten_usd from _priced_calls where kind = 'llm') using (n)
left join new_instructions using (run_id, event_id);
