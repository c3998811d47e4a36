-- The tools of `_coding_tools` that each run called.
-- Grain: one row per run and tool name. Key: run_id, tool_name.
-- Needs: tool_calls
create or replace view _used_coding_tools as
select run_id, tool_name, meaning, known_by
from (select distinct run_id, tool_name from tool_calls)
join (
    select tool_name, meaning, known_by
    from (select distinct tool_name from tool_calls)
    join _coding_tools on tool = tool_key(tool_name)
) using (tool_name);
