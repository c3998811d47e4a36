-- An expected call that changes something was never made successfully.
-- Needs: _differences where kind = 'missing_action'
create or replace view _missing_action as
select
    missing.run_id,
    'missing_action' as kind,
    point.n,
    point.agent_n,
    point.event_id,
    tool_name as subject,
    concat(
        coalesce('Expected ' || requirement, concat(
            if(actor = 'user', 'The user was to be led to call ', 'The reference calls '), tool_name,
            ' with ' || nullif(excerpt(expected_arguments, 200), '{}'))),
        case how
            when 'attempt' then concat(', but the call', if(was_right, '', ' was made with other arguments and'),
                coalesce(' failed ("' || excerpt(point.error, 160) || '")', ' got no result'))
            else ', but that call was never made'
        end,
        '. The agent handed the case over with ' || handed_to, '.') as evidence,
    ranked_as,
    place,
    only_if_failed,
    'task_failure' as failure_class,
    'reference' as basis,
    tool_name as topic,
    tool_name as tool,
    actor,
    expected_arguments,
    point.end_event_id as source_event_id,
    left(point.error, 2000) as seen,
    nullif(left(point.text, 2000), '') as said,
    was_right as tried_as_expected
from _differences as missing
left join _give_up_points as point using (id)
where kind = 'missing_action';
