-- An agent handed on nothing. A message that the trace does not hold is unknown, not empty.
-- Needs: handoffs
create or replace view _empty_handoff as
select
    run_id,
    'empty_handoff' as kind,
    _n as n,
    _from_n as agent_n,
    event_id,
    to_agent as subject,
    format('{} handed {} an empty {}.', coalesce(from_agent, 'An agent'),
        coalesce(to_agent, 'the next agent'),
        case handoffs.kind when 'delegation' then 'instruction' when 'peer' then 'message'
            else handoffs.kind end) as evidence,
    'empty_handoff' as ranked_as,
    'coordination_failure' as failure_class,
    message as said
from handoffs
where handoffs.kind <> 'critique'
    and regexp_full_match(message, '(?i)\s*(|\{\s*\}|\[\s*\]|""|null|\.+|…)\s*');
