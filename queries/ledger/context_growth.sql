-- The prompts of the runs in $runs, agent by agent, with their compactions between them.
with places as (
    select run_id, event_id, position, agent_id
    from event_tree
    where run_id in (select unnest($runs::varchar[]))
),

happened as (
    select run_id, event_id, kind from incidents where run_id in (select unnest($runs::varchar[]))
),

asked_for as (
    select run_id, llm_call_event_id as event_id, list(tool_name order by seq) as tools
    from tool_calls
    where run_id in (select unnest($runs::varchar[]))
    group by run_id, llm_call_event_id
),

calls as (
    select
        run_id, event_id, call.agent_id, position, 'call' as kind, model, input_tokens, cached_input_tokens,
        input_tokens - lag(input_tokens) over earlier as growth,
        coalesce(lag(tools) over earlier, []) as after_tools,
        coalesce(is_miss, false) as cache_miss
    from (from llm_calls where run_id in (select unnest($runs::varchar[])) and input_tokens is not null) as call
    join places using (run_id, event_id)
    left join asked_for using (run_id, event_id)
    left join (select distinct run_id, event_id, true as is_miss from happened where kind = 'cache_miss')
        using (run_id, event_id)
    window earlier as (partition by run_id, call.agent_id, model order by position)
),

steps as (
    select *, min(position) over (partition by run_id, agent_id) as first_position
    from (
        from calls
        union all by name
        select run_id, event_id, agent_id, position, kind
        from happened
        join places using (run_id, event_id)
        where kind = 'compaction'
    )
)

select
    run_id,
    row_number() over (partition by run_id order by first_position, steps.position, kind) as seq,
    agent_id, agent.name as agent, kind, event_id, steps.model,
    steps.input_tokens, steps.cached_input_tokens, growth, after_tools, cache_miss
from steps
left join (select run_id, agent_id, name from agents where run_id in (select unnest($runs::varchar[]))) as agent
    using (run_id, agent_id)
order by run_id, seq;
