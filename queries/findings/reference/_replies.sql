-- Agents' replies at the end of a turn, in runs that miss a call or must give an answer. If an agent's
-- model calls have no text, its final output is used.
-- Grain: one row per reply. Key: n.
-- Needs: _differences where n is null | _missing_answers
create or replace view _replies as
with steps as (
    select
        run_id, kind, agent_n, left(output, 20000) as text,
        if(kind = 'agent', end_n, n) as n,
        if(kind = 'agent', end_event_id, event_id) as event_id,
        kind in ('tool', 'delegation', 'side_tool') as is_call
    from _steps
    where kind in ('llm', 'tool', 'delegation', 'side_tool', 'agent') and coalesce(role, '') not in ('critic', 'judge')
        and (kind <> 'agent' or end_n is not null and n not in (
            select agent_n from _steps where kind = 'llm' and output <> '' and agent_n is not null))
        and run_id in (
            select run_id from _differences where n is null union all select run_id from _missing_answers)
),

-- Over a window, `count(*) filter` takes quadratic time.
placed as (
    select
        *,
        count(nullif(is_call, false)) over (partition by run_id order by n) as calls_before,
        max(n) filter (is_call) over (partition by run_id order by n) as last_call_n,
        calls_before = count(nullif(is_call, false)) over (partition by run_id) as is_late,
        coalesce(lead(is_call) over turns, false) as asks_for_call,
        case when lead(is_call, 2) over turns then lead(n, 2) over turns end as next_call_n
    from steps
    window turns as (partition by run_id, agent_n order by n)
)

select
    run_id, n, event_id, agent_n, text, next_call_n, calls_before, is_late,
    calls_before = 0 and n = min(n) over (partition by run_id) as is_opening,
    coalesce(row_number() over (partition by run_id, calls_before order by n) = 1
        and last_call_n in (select _n from _call_effects where changes and succeeded), false) as reports_change
from placed
where not is_call and not asks_for_call and (text <> '' or kind = 'agent');
