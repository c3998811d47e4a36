-- Model calls as steps. What a judge or a simulated user spent is a side call.
-- Grain: one row per model call. Key: n.
create or replace view _span_llm_steps as
with first_tools as (
    select n, min(tool_n) as tool_n
    from (
        select n, tool_n from _span_turns where kind = 'request'
        union all
        select nest_n, n from _span_ancestors where kind = 'tool' and wrapper_n is not null
    )
    group by n
)

select
    n, run_id, event_id, started_at, ended_at, error, model, provider, stop_reason,
    service_tier, inference_geo, stated_cost_usd,
    -- A span can stay open while the tools that it asked for run. The reply came before them.
    if(tool_n <= end_n, n, end_n) as end_n,
    columns('_tokens$|^web_searches$'),
    case when party is null then 'llm' else 'side_llm' end as kind,
    coalesce(party, case when is_embedding then 'embedding' end) as role,
    coalesce(output, reply.text) as output
from _span_calls
left join first_tools using (n)
left join (select n, text from _span_turns where kind = 'reply') as reply using (n);
