-- Each call of a tool that a spec expects or forbids, with the conditions that it does not meet.
-- `matches` is null if the trace does not hold the call's arguments.
-- Grain: one row per check and call. Key: run_id, seq, n.
-- Needs: _spec_checks
create or replace view _spec_attempts as
select
    checks.run_id, checks.seq, checks.kind, call._n as n, call.event_id, call._succeeded as succeeded,
    call.arguments,
    list_filter(conditions, lambda c: not meets(json_extract(call.arguments, c.path), c.test, c.value)) as unmet,
    case when len(conditions) = 0 then true when call.arguments is not null then len(unmet) = 0 end as matches
from _spec_checks as checks
join tool_calls as call on call.run_id = checks.run_id and call.tool_name = checks.subject
where checks.kind in ('expect', 'forbid');
