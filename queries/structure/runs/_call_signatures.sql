-- Each run's tool calls as digests, for finding and comparing similar runs. Key order and the
-- spelling of whole numbers make no difference.
-- Grain: one row per run. Key: run_id.
-- Kept: in the store
create or replace view _call_signatures as
with tools as (
    select tool_name, md5_number_lower(coalesce(tool_name, '')) as tool from tool_calls group by tool_name
),

signed as (
    select
        run_id, seq, tool,
        md5_number_lower(concat_ws(' ', tool_calls.tool_name, failed,
            regexp_replace(json_normalize(arguments), '(\d)\.0([,}\]])', '\1\2', 'g'))) as call
    from tool_calls
    join tools on tools.tool_name is not distinct from tool_calls.tool_name
),

listed as (
    select run_id, list(call order by seq) as calls, list(distinct tool order by tool) as tools
    from signed
    group by run_id
)

select run_id, coalesce(calls, []) as calls, coalesce(tools, []) as tools
from _run_extents
left join listed using (run_id);
