-- The prompts of the run $run, agent by agent, with its compactions between them.
with places as (select event_id, position, agent_id from event_tree where run_id = $run),

happened as (select event_id, kind from incidents where run_id = $run),

asked_for as (
    select llm_call_event_id as event_id, list(tool_name order by seq) as tools
    from tool_calls
    where run_id = $run
    group by llm_call_event_id
),

calls as (
    select
        event_id, call.agent_id, position, 'call' as kind, model, input_tokens, cached_input_tokens,
        input_tokens - lag(input_tokens) over earlier as growth,
        coalesce(lag(tools) over earlier, []) as after_tools,
        event_id in (select event_id from happened where kind = 'cache_miss') as cache_miss
    from (from llm_calls where run_id = $run and input_tokens is not null) as call
    join places using (event_id)
    left join asked_for using (event_id)
    window earlier as (partition by call.agent_id, model order by position)
),

steps as (
    select *, min(position) over (partition by agent_id) as first_position
    from (
        from calls
        union all by name
        select event_id, agent_id, position, kind
        from happened
        join places using (event_id)
        where kind = 'compaction'
    )
)

select
    $run::varchar as run_id,
    row_number() over (order by first_position, steps.position, kind) as seq,
    agent_id, agent.name as agent, kind, event_id, steps.model,
    steps.input_tokens, steps.cached_input_tokens, growth, after_tools, cache_miss
from steps
left join (select agent_id, name from agents where run_id = $run) as agent using (agent_id)
order by seq;
