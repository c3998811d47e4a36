-- What happened in each run, whatever format it came in. Later models read this, not the log.
-- Grain: one row per (n, kind). Key: n, kind.
--
-- n, end_n        order of the step's start and of its end; end_n is null while it is open
-- kind            run, agent, llm, tool, delegation (a virtual tool), handoff, critique, revision,
--                 reservation, run_finish, routing_table, budget_refused, depth_refused, kill, grade,
--                 side_llm, side_tool (a judge's or simulated user's), said, reference, totals,
--                 ending, warning, incident
-- name, role      of the agent or tool, where the trace gives one; a side step's role is its party
-- status          ok, failed, or open: no end was seen
-- input, output   text, or JSON as text; null when the trace does not hold it
-- tools           what an agent is allowed to call
-- called_by_tool  whether an agent span is inside a tool span; null for native events
-- detail          the native payload, for every kind but llm, tool and delegation
-- reasoning, requests   of a native reply; the second is its tool calls, as JSON
-- request_row     the row of `_batch` that holds a native call's messages
-- event_n         the step's event, where several steps come from one
-- asked_n         the model call that asked for a tool, where the trace says so
-- agent_n         the agent that the step belongs to; an agent belongs to itself
create or replace view _steps as
select steps.*, _tree.parent_n, _tree.agent_n, _tree.parent_agent_n, _tree.agent_depth
from (from _native_steps union all by name from _span_steps) as steps
join _tree on _tree.n = coalesce(steps.event_n, steps.n);
