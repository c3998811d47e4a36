-- How each run ended, whatever its verdict: what stopped it or, if nothing did, its last tool call.
-- A coding agent may have only one tool, so there the call's action stands for it.
-- Grain: one row per run. Key: run_id.
create or replace view _endings as
with last_calls as (
    select run_id, max(seq) as call_seq, arg_max(tool_name, seq) as tool_name
    from tool_calls
    group by run_id
),

last_actions as (
    select run_id, bool_or(kind = 'submit') as submits, min(kind) filter (is_main) as kind
    from actions
    semi join last_calls using (run_id, call_seq)
    group by run_id
)

select
    run_id,
    case
        when interrupted then 'interrupted'
        when stopped then 'stopped by supervision'
        when cut_off or reply_withheld then 'cut off'
        when faulted then 'error'
        when submits then 'submitted'
        when kind is not null then 'last action: ' || kind
        when llm_calls is null then 'unknown'
        when call_seq is null then 'no tool call'
        else 'last call: ' || coalesce(tool_name, '(no name)')
    end as ending
from _run_progress
join (select run_id, llm_calls from runs) using (run_id)
left join last_calls using (run_id)
left join last_actions using (run_id);
