-- Whether each call by an agent or a simulated user changes something or is a look-up. A spec or
-- reference decides first, then a verb in the tool's name, then its behaviour in this run. `changes` is
-- null if none of these tells. `tool_seq` is the call's `seq` in `tool_calls`.
-- Grain: one row per call. Key: run_id, seq.
-- Kept: in the store
-- Needs: _named_calls
create or replace view _call_effects as
with last_tools as (
    select run_id, tool_name, true as is_last
    from (
        select run_id, tool_name, min(n) as first_n, max(n) as last_n
        from _named_calls
        where actor = 'agent'
        group by run_id, tool_name
    )
    qualify first_n > coalesce(lag(last_n) over (partition by run_id order by last_n), -1)
        and last_n = max(last_n) over (partition by run_id)
)

select
    run_id,
    row_number() over (partition by run_id order by n) as seq,
    event_id, actor, tool_name, succeeded, tool_seq,
    -- A message to a tool that is used only at the very end passes the case to someone else.
    takes_message and is_last is true as hands_over,
    case
        when stated is not null then stated
        when takes_message then false
        else coalesce(by_name, behaviour.changes, nullif(has_verb, false))
    end as changes,
    takes_message and stated is null as _takes_message,
    (coalesce(stated, by_name) is null and not behaviour.changes and has_short_results) is true as _may_change,
    arguments as _arguments,
    n as _n,
    agent_n as _agent_n
from _named_calls
left join _tool_behaviours as behaviour using (run_id, tool_name)
left join last_tools using (run_id, tool_name)
left join (select _n as n, 'agent' as actor, seq as tool_seq from tool_calls) using (n, actor);
