-- A coding or terminal run had replies from its model, and made no tool call.
-- Needs: _coding_setups | _grader_details where has_tests
create or replace view _no_action as
with coding_runs as (
    from _coding_setups
    union
    select run_id from _grader_details where has_tests
),

idle as (
    select run_id, count(*) as replies
    from _steps
    semi join coding_runs using (run_id)
    anti join _partly_seen_runs using (run_id)
    where kind in ('tool', 'delegation') or kind = 'llm' and status = 'ok'
    group by run_id
    having bool_and(kind = 'llm')
)

select
    run_id, 'no_action' as kind, n, agent_n, event_id,
    format('The model replied {} and never called a tool, so nothing was run or changed.',
        if(replies = 1, 'once', thousands(replies) || ' times')) as evidence,
    'no_action' as ranked_as, 'task_failure' as failure_class, true as only_if_failed,
    nullif(left(final_output, 2000), '') as said
from idle
join _last_steps using (run_id)
join (select run_id, final_output from _run_progress) using (run_id);
