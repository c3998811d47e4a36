-- Spans as steps. A span is sent only when it has ended, so only a tool call can be open: one that
-- waits for a person, or that was asked for and has no result.
-- Grain: one row per (n, kind). Key: n, kind.
-- Needs: _span_facts
create or replace view _span_steps as
select
    * exclude (answered_n),
    event_id as end_event_id,
    case
        when error is not null then 'failed'
        when kind = 'tool' and end_n is null then 'open'
        else 'ok'
    end as status
from (
    from _span_agent_steps
    union all by name from _span_llm_steps
    union all by name from _span_tool_steps
    union all by name from _span_run_steps
    union all by name from _span_evaluations
    union all by name from _span_total_steps
);
