-- The agents and calls of the runs in $runs, with their findings. A row is drawn under the agent
-- whose `key` is its `parent_key`.
with steps as materialized (
    select * from _timeline where run_id in (select unnest($runs::varchar[]))
),

found as materialized (
    select * from findings where run_id in (select unnest($runs::varchar[]))
),

step_events as (
    select run_id, position, kind, unnest([event_id, end_event_id]) as event_id from steps
),

-- A finding at an event that is not drawn goes to its agent.
placed as (
    select found.run_id, seq, concat_ws(' ', found.kind, subject) as finding,
        coalesce(min((at_event.position, at_event.kind)) filter (at_event.kind is not null),
            min((agent.position, agent.kind))) as step
    from found
    left join step_events as at_event using (run_id, event_id)
    left join (select * from steps where kind = 'agent') as agent
        on agent.run_id = found.run_id and agent.event_id = found.agent_id
    group by found.run_id, seq, finding
),

marks as (
    select run_id, step[1] as position, step[2] as kind, list(finding order by seq) as findings
    from placed
    group by run_id, step
)

select
    steps.run_id,
    case when steps.kind = 'agent' then steps.position end as key,
    parent_position as parent_key,
    steps.kind, steps.name, steps.status, steps.event_id, steps.end_event_id,
    agents.llm_calls, agents.tool_calls,
    coalesce(agents.tokens, steps.tokens) as tokens,
    agents.subtree_tokens,
    (epoch_us(steps.started_at) - min(epoch_us(steps.started_at)) over (partition by steps.run_id))
        / 1e6 as start_s,
    steps.duration_s,
    coalesce(findings, []) as findings,
    coalesce(place.position, 0) as place
from steps
left join (select * from event_tree where run_id in (select unnest($runs::varchar[]))) as place
    on place.run_id = steps.run_id and place.event_id = steps.event_id
left join (select * from agents where run_id in (select unnest($runs::varchar[]))) as agents
    on agents.run_id = steps.run_id and agents.agent_id = steps.event_id and steps.kind = 'agent'
left join marks
    on marks.run_id = steps.run_id and marks.position = steps.position and marks.kind = steps.kind
order by steps.run_id, steps.position, steps.kind;
