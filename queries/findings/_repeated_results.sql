-- One agent made the same call and got the same result three times or more. Polling with a changing
-- result does not count, nor do several workers that each make the call once. Coding agents rightly run a
-- command again after other work, so their repeats count only with nothing new in between.
-- Grain: one row per repeated call. Key: third_n.
-- Needs: tool_calls qualify count(*) over (partition by run_id, tool_name) >= 3
create or replace view _repeated_results as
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
        max(n) over (partition by run_id) as last_answered_n
    from marked
),

measured as (
    select
        *,
        -- A few repeats at the end of a run are not what used up its limit.
        max(n) over own = last_answered_n and count(*) over own >= 10
            and count(*) over (partition by run_id, stretch, content) >= 3 as fills_the_end
    from stretches
    window own as (partition by run_id, stretch)
)

select
    run_id,
    list(n order by n) as call_ns,
    min(n, 3)[3] as third_n,
    bool_or(fills_the_end) as fills_the_end
from measured
where content is not null and is_answered
group by run_id, content, case when run_id in (select run_id from actions) then stretch end
having count(*) >= 3
qualify row_number() over (partition by run_id, content order by max(n) desc) = 1;
