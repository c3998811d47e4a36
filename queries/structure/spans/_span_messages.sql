-- The messages that each model span sent for the first time, and its reply. A tool's result is included
-- only if no step has it, as with a worker's answer that is in no tool span.
-- Grain: one row per message. Key: n, is_reply, place.
-- Needs: _span_turns
create or replace view _span_messages as
with results as materialized (
    select run_id, answered_n from _span_tool_steps where kind in ('tool', 'delegation')
),

in_runs_with_tools as (
    select n from _span_calls semi join results using (run_id)
)

select
    n, place, kind = 'reply' as is_reply, role, text, reasoning, tool_calls::json as tool_calls, speaker
from _span_turns
where kind = 'reply' or (kind = 'sent' and (role <> 'tool' or not (
    follows_tool_span
    or n in (select answered_n from results where answered_n is not null)
    or (is_first_call and n in (from in_runs_with_tools)))));
