-- An expected call was made with another value.
-- Needs: _differences where kind = 'wrong_argument'
create or replace view _wrong_argument as
with mentions as (
    select
        id, is_expected, event_id,
        concat(if(is_expected, ' The expected value', ' The value used'), case
            when source is not null then format(' had first appeared in {} (event {}).', source, event_id)
            when is_common then ' had not appeared under that name.'
            else ' had not appeared earlier, at least in that form.'
        end) as sentence
    from _first_mentions
)

select
    wrong.run_id,
    'wrong_argument' as kind,
    wrong.n,
    call.agent_n,
    call.event_id,
    concat_ws('.', tool_name, nullif(argument, '')) as subject,
    concat(if(actor = 'user', 'The user', coalesce(agent.name, 'The run')), ' called ', tool_name,
        case when actual is null and requirement is null and contains(path, '[')
            -- The call may well have another item at that position.
            then concat(' without ', excerpt(expected, 120), ' in ', path_text(regexp_replace(path, '\[\d+\]', '', 'g')),
                ', which the reference has')
            else concat(
                coalesce(' with ' || path_text(path) || ' = ' || excerpt(actual, 120), ' without ' || path_text(path)),
                coalesce(', but the spec expects ' || requirement,
                    ', where the reference has ' || coalesce(excerpt(expected, 120), 'no such value')))
        end, '.',
        of_expected.sentence, of_actual.sentence) as evidence,
    ranked_as,
    place,
    only_if_failed,
    'task_failure' as failure_class,
    'reference' as basis,
    tool_name as topic,
    tool_name as tool,
    actor,
    path,
    expected,
    actual,
    expected_arguments,
    of_expected.event_id as expected_event_id,
    of_actual.event_id as actual_event_id
from _differences as wrong
join _steps as call on call.n = wrong.n and call.kind in ('tool', 'side_tool')
left join _agents as agent on agent.n = call.agent_n
left join mentions as of_expected on of_expected.id = wrong.id and of_expected.is_expected
left join mentions as of_actual on of_actual.id = wrong.id and not of_actual.is_expected
where wrong.kind = 'wrong_argument';
