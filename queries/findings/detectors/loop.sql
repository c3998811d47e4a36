-- One agent made the same call and got the same result three times or more. Polling with a changing
-- result does not count, nor do several workers that each make the call once. Passing runs loop too, so
-- a loop is the cause only if the run did nothing after it.
-- Needs: tool_calls where seq >= 3
create or replace view _loop as
with repeated_tools as (
    select run_id, tool_name from tool_calls group by run_id, tool_name having count(*) >= 3
),

repeats as (
    select
        call.run_id,
        tool_name,
        count(*) as times,
        min(_n, 3)[3] as n,
        max(_n) as last_n
    from tool_calls as call
    semi join repeated_tools using (run_id, tool_name)
    left join _agents as agent on agent.n = call._agent_n
    where arguments is not null and coalesce(result, to_json(call.error)) is not null
    -- By name, because a supervisor that loops starts a new worker each time round.
    group by call.run_id, agent.name, agent.input, tool_name, json_normalize(arguments),
        json_normalize(coalesce(result, to_json(call.error)))
    having count(*) >= 3
),

ends as (
    select run_id, max(n) as final_n
    from _steps
    where kind in ('llm', 'tool', 'delegation') and run_id in (select run_id from repeats)
    group by run_id
)

select
    call.run_id,
    'loop' as kind,
    repeats.n,
    call._agent_n as agent_n,
    call.event_id,
    call.tool_name as subject,
    format('{} called {} {} times with {} and got the same result each time.',
        coalesce(agent.name, 'The run'), call.tool_name, times, excerpt(call.arguments, 120))
        as evidence,
    case when last_n = final_n then 'final_loop' end as ranked_as,
    'task_failure' as failure_class,
    call._end_event_id as source_event_id,
    left(coalesce(call.result::varchar, call.error), 2000) as seen
from repeats
join ends using (run_id)
join tool_calls as call on call._n = repeats.n
left join _agents as agent on agent.n = call._agent_n;
