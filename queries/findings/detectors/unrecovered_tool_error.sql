-- A tool failed, and no agent called it with success afterwards. The arguments may differ, since
-- mending them is the usual way to recover. If the agent went on with another tool, it worked around
-- the error, which is then a symptom. A call that the person declined is no error of the tool's.
-- Needs: tool_calls where failed or _succeeded qualify failed and (tool_name is null or _n = max(_n) over (partition by run_id, tool_name))
create or replace view _unrecovered_tool_error as
with last_successes as (
    select run_id, tool_name, max(_n) as success_n
    from tool_calls
    where _succeeded
    group by run_id, tool_name
),

last_progress as (
    select run_id, _agent_n as agent_n, max(_n) as progress_n
    from tool_calls
    where _succeeded
    group by run_id, _agent_n
),

-- A coding agent's commands fail all the time, and a shell can do what an editor refused. Such an error
-- counts only if nothing worked after it, and the tool never had or the sandbox was down.
ordinary as (
    select run_id, seq
    from (select run_id, seq, tool_name, error from tool_calls where failed)
    join (
        select run_id, call_seq as seq,
            max(call_seq) filter (not failed and kind not in ('plan', 'submit')) over (partition by run_id) as last_success
        from actions
    ) using (run_id, seq)
    left join last_successes using (run_id, tool_name)
    where seq < last_success or success_n is not null and outside_fault(left(error, 200)) is null
),

unrecovered as (
    select tool_calls.*, count(*) over (partition by run_id, tool_name) as tries
    from tool_calls
    anti join ordinary using (run_id, seq)
    anti join _declined_calls using (_n)
    left join last_successes using (run_id, tool_name)
    where failed and _n > coalesce(success_n, 0)
    qualify row_number() over (partition by run_id, tool_name order by _n) = 1
)

select
    call.run_id,
    'unrecovered_tool_error' as kind,
    call._n as n,
    call._agent_n as agent_n,
    call.event_id,
    tool_name as subject,
    concat(coalesce(agent.name, 'The run'), ' called ', coalesce(tool_name, 'a tool'),
        ', which failed', case when tries > 1 then ' ' || tries || ' times' end,
        ' ("' || excerpt(call.error, 160) || '")', ' and never succeeded afterwards.') as evidence,
    case when call._n > coalesce(progress_n, 0) then 'tool_error' end as ranked_as,
    'tool_error_unrecovered' as failure_class,
    call._end_event_id as source_event_id,
    left(call.error, 2000) as seen,
    outside_fault(seen) is not null as is_outside_fault
from unrecovered as call
left join last_progress as progress
    on progress.run_id = call.run_id and progress.agent_n is not distinct from call._agent_n
left join _agents as agent on agent.n = call._agent_n;
