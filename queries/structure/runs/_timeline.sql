-- The steps that `tree`, `explain` and the pages draw.
-- Grain: one row per agent, call, hand-off or stop. Key: run_id, position, kind.
-- Kept: in the store
create or replace view _timeline as
select
    step.run_id,
    (step.n - first_n + 1) as position,
    step.event_id,
    step.end_event_id,
    step.kind,
    case step.kind
        when 'agent' then own.name
        when 'llm' then step.model
        when 'handoff' then concat_ws(' → ', step.detail ->> 'from_agent', step.detail ->> 'to_agent')
        when 'kill' then step.detail ->> 'by'
        when 'depth_refused' then step.detail ->> 'worker'
        else step.name
    end as name,
    -- The agent that it is drawn under, by that agent's position, kind.
    (case step.kind when 'agent' then step.parent_agent_n else step.agent_n end - first_n + 1)
        as parent_position,
    case when step.kind in ('agent', 'llm', 'tool') then step.status end as status,
    step.started_at,
    seconds_between(step.started_at, step.ended_at) as duration_s,
    case when step.status = 'ok' then step.input_tokens + step.output_tokens end as tokens,
    case when step.kind = 'agent' then step.error end as error
from _steps as step
join _run_extents using (run_id)
left join _agents as own on own.n = step.n and step.kind = 'agent'
where step.kind in (
    'agent', 'llm', 'tool', 'handoff', 'critique', 'budget_refused', 'depth_refused', 'kill');
