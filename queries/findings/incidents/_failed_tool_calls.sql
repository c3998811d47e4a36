-- A call that the person declined is no error of the tool's, and its time is the person's.
-- Grain: one row per failed or declined tool call. Key: none.
-- Needs: tool_calls where failed | _declined_calls
create or replace view _failed_tool_calls as
with failed as materialized (
    select
        run_id, _n as n, event_id, tool_name, duration_s, error_lines(error) as lines,
        is_declined
    from tool_calls
    left join _declined_calls using (_n)
    where failed or is_declined
),

-- Where a command printed no error, its program says more than its exit code.
programs as (
    select
        _n as n, any_value(program) filter (is_main) as program,
        bool_or(kind = 'test' and tests_ran and failed) as tests_failed
    from actions
    group by _n
),

worded as materialized (select * exclude (lines), error_line(lines) as line from failed)

select
    run_id, event_id,
    if(is_declined, 'declined', 'tool_error') as kind,
    concat_ws(': ', tool_name, case
        when is_declined then null
        when tests_failed then 'tests failed'
        when _is_frame(line) then concat_ws(' ', program, 'exited with an error')
        -- Frameworks put their own exception's name before a message that says enough.
        else without_particulars(regexp_replace(line, '^([\w.]+\.)?[A-Z][a-z]\w*: ((\S+ ){2})', '\2'))
    end) as subject,
    tokens, cost_usd,
    if(is_declined, null, duration_s) as seconds
from worded
left join _tool_call_costs using (n)
left join programs using (n);
