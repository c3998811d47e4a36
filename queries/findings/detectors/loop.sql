-- A call that was repeated with the same result. Passing runs loop too, so a loop is the cause only if
-- the run did nothing after it.
-- Needs: _repeated_results
create or replace view _loop as
with ends as (
    select run_id, max(n) as final_n
    from _steps
    where kind in ('llm', 'tool', 'delegation') and run_id in (select run_id from _repeated_results)
    group by run_id
)

select
    call.run_id,
    'loop' as kind,
    third_n as n,
    call._agent_n as agent_n,
    call.event_id,
    call.tool_name as subject,
    format('{} called {} {} times with {} and got the same result each time.',
        coalesce(agent.name, 'The run'), call.tool_name, len(call_ns), excerpt(call.arguments, 120))
        as evidence,
    case
        when fills_the_end and call.run_id in (select run_id from _run_progress where cut_off) then 'loop_until_limit'
        when call_ns[-1] = final_n then 'final_loop'
    end as ranked_as,
    'task_failure' as failure_class,
    call._end_event_id as source_event_id,
    left(coalesce(call.result::varchar, call.error), 2000) as seen
from _repeated_results
join ends using (run_id)
join tool_calls as call on call._n = third_n
left join _agents as agent on agent.n = call._agent_n;
