-- A call changed something that the reference does not change, or that the spec forbids.
-- Needs: _differences where kind = 'extra_action'
create or replace view _extra_action as
select
    extra.run_id,
    'extra_action' as kind,
    extra.n,
    call.agent_n,
    call.event_id,
    tool_name as subject,
    concat(if(actor = 'user', 'The user', coalesce(agent.name, 'The run')), ' called ', tool_name,
        ' with ' || nullif(excerpt(call.input, 200), '{}'),
        coalesce(', but the spec allows ' || requirement, ', and the reference has no such call'), '.',
        if(is_effect_unknown, ' The trace does not show whether that tool changes anything.', '')) as evidence,
    ranked_as,
    only_if_failed,
    'task_failure' as failure_class,
    'reference' as basis,
    tool_name as topic,
    tool_name as tool,
    actor,
    call.end_event_id as source_event_id,
    left(call.output, 2000) as seen
from _differences as extra
join _steps as call on call.n = extra.n and call.kind in ('tool', 'side_tool')
left join _agents as agent on agent.n = call.agent_n
where extra.kind = 'extra_action';
