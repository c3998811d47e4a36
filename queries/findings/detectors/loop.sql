-- One agent made the same call and got the same result three times or more. Polling with a changing
-- result does not count, nor do several workers that each make the call once. Coding agents rightly run a
-- command again after other work, so their repeats count only with nothing new in between. Passing runs
-- loop too, so a loop is the cause only if the run did nothing after it.
-- Needs: tool_calls where seq >= 3
create or replace view _loop as
with repeating_runs as (
    select run_id from tool_calls group by run_id, tool_name having count(*) >= 3
),

calls as (
    select
        call.run_id,
        _n as n,
        -- By name, because a supervisor that loops starts a new worker each time round.
        hash(agent.name, agent.input) as caller,
        case when arguments is not null then md5_number(concat_ws(' ', caller, tool_name,
            json_normalize(arguments), json_normalize(coalesce(result, to_json(call.error))))) end as content,
        coalesce(result, to_json(call.error)) is not null as is_answered
    from tool_calls as call
    semi join repeating_runs using (run_id)
    left join _agents as agent on agent.n = call._agent_n
),

marked as (
    select
        *,
        content is null or not is_answered or n = min(n) over (partition by run_id, content) as is_new
    from calls
    -- A limit leaves the last calls without a result.
    qualify n <= max(n) filter (is_answered) over (partition by run_id)
),

-- A stretch is one new call and the repeated ones that follow it.
stretches as (
    select
        *,
        max(n) filter (is_new) over (partition by run_id, caller order by n) as stretch,
        count(*) over (partition by run_id) as run_calls,
        max(n) over (partition by run_id) as last_answered_n
    from marked
),

measured as (
    select
        *,
        -- A few repeats at the end of a long run are not what used up its limit.
        max(n) over own = last_answered_n and count(*) over own >= least(10, run_calls / 3)
            and count(*) over (partition by run_id, stretch, content) >= 3 as fills_the_end
    from stretches
    window own as (partition by run_id, stretch)
),

repeats as (
    select
        run_id,
        count(*) as times,
        min(n, 3)[3] as third_n,
        max(n) as last_n,
        bool_or(fills_the_end) as fills_the_end
    from measured
    where content is not null and is_answered
    group by run_id, content, case when run_id in (select run_id from actions) then stretch end
    having times >= 3
    qualify row_number() over (partition by run_id, content order by last_n desc) = 1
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
    third_n as n,
    call._agent_n as agent_n,
    call.event_id,
    call.tool_name as subject,
    format('{} called {} {} times with {} and got the same result each time.',
        coalesce(agent.name, 'The run'), call.tool_name, times, excerpt(call.arguments, 120))
        as evidence,
    case
        when fills_the_end and call.run_id in (select run_id from _run_progress where cut_off) then 'loop_until_limit'
        when last_n = final_n then 'final_loop'
    end as ranked_as,
    'task_failure' as failure_class,
    call._end_event_id as source_event_id,
    left(coalesce(call.result::varchar, call.error), 2000) as seen
from repeats
join ends using (run_id)
join tool_calls as call on call._n = third_n
left join _agents as agent on agent.n = call._agent_n;
