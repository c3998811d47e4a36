-- An estimate of what tools' results cost, since every later call sends them again. A result's tokens
-- are what the prompt grew by, less the reply that asked for it, shared by length among the results
-- of that reply. They are carried until the prompt shrinks, at the cached rate where a call read
-- its earlier prompt from the cache.
-- Grain: one row per run and tool. Key: run_id, tool_name.
-- Kept: in the store
-- Needs: _prompt_growth semi join tool_calls using (run_id) where previous_n is not null
create or replace view _carried_results as
with calls as (
    select
        growth.*,
        cached_usd + if(written_tokens > 0, miss_written_usd, miss_unwritten_usd) as fresh_usd,
        if(cached_input_tokens >= previous_input / 2, cached_usd, fresh_usd) as again_usd,
        count(*) filter (input_tokens < previous_input) over so_far as shrinks,
        lag(event_id) over so_far as asked_by
    from _prompt_growth as growth
    left join (select n, cached_usd, miss_written_usd, miss_unwritten_usd from _priced_calls where kind = 'llm') using (n)
    window so_far as (partition by run_id, agent_n, model order by n)
),

growth as (
    select
        run_id, asked_by,
        input_tokens - previous_input - coalesce(previous_output, 0) as tokens,
        count(*) over later as times_sent,
        fresh_usd - again_usd + sum(again_usd) over later as token_usd
    from calls
    window later as (partition by run_id, agent_n, model, shrinks order by n desc)
),

shares as (
    select
        run_id, event_id, tool_name, llm_call_event_id as asked_by,
        size / sum(size) over (partition by run_id, llm_call_event_id) as share
    from (select run_id, event_id, tool_name, llm_call_event_id, coalesce(strlen(result), 0) + 1 as size from tool_calls)
)

select
    run_id, tool_name,
    count(*) as results,
    round(sum(share * tokens * times_sent))::bigint as tokens,
    round(sum(share * tokens * token_usd), 9) as cost_usd,
    arg_max(event_id, (share * growth.tokens * times_sent, event_id)) as costliest_event_id
from shares
join growth using (run_id, asked_by)
where growth.tokens > 0
group by run_id, tool_name;
