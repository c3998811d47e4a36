-- A tool call's share of the model call that asked for it: what is wasted if the call is.
-- What a cache miss added to that call is an incident of its own.
-- Grain: one row per tool call that a model asked for. Key: n.
-- Needs: tool_calls where llm_call_event_id is not null
create or replace view _tool_call_costs as
select
    call._n as n,
    ((input_tokens + output_tokens) / count(*) over same_reply)::bigint as tokens,
    greatest(cost_usd - coalesce(miss_usd, 0), 0 * cost_usd) / count(*) over same_reply as cost_usd
from (select run_id, _n, llm_call_event_id as event_id from tool_calls) as call
join llm_calls as reply using (run_id, event_id)
left join (select run_id, event_id, cost_usd as miss_usd from _cache_misses) using (run_id, event_id)
window same_reply as (partition by reply._n);
