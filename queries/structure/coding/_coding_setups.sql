-- Runs that are coding or terminal runs whatever they called, by their scaffold or their agents' tools.
-- Grain: one row per such run. Key: run_id.
-- Kept: in the store
-- Needs: _run_setups where is_coding_scaffold(framework) | _agents where len(tools) > 0
create or replace view _coding_setups as
select run_id from _run_setups where is_coding_scaffold(framework)
union
select run_id
from (select run_id, unnest(tools) as tool_name from _agents)
semi join (from _coding_tools where known_by = 'name') on tool = tool_key(tool_name);
