-- The expected calls and the successful calls of each run with a reference, without look-ups, and with
-- their arguments flattened. `id` is an expected call's position in the reference, or an actual call's
-- `n`. `changes` is null for a tool whose effect is unknown.
-- Grain: one row per call and side (`is_expected`). Key: run_id, is_expected, id.
-- Needs: _references where actions is not null
create or replace view _compared_calls as
with judged_runs as (
    select run_id, actions
    from _references
    left join _grader_details using (run_id)
    where actions is not null and calls_sufficed is not true
),

listed as (
    select run_id, generate_subscripts(actions, 1) as id, unnest(actions, max_depth := 2)
    from judged_runs
),

seen_tools as (
    select
        run_id, tool_name, bool_or(changes) filter (not _takes_message and not _may_change) as changes,
        bool_or(only_reads) as reads_by_name
    from _call_effects
    semi join judged_runs using (run_id)
    join _tool_effects using (tool_name)
    group by run_id, tool_name
),

with_effects as (
    select
        listed.run_id, true as is_expected, id, tool as tool_name,
        if("by" = 'user', 'user', 'agent') as actor,
        as_json(arguments ->> '$') as arguments, compare,
        is_message(arguments) and not asks_to_write(arguments) and stated.changes is not true as is_only_message,
        coalesce(stated.changes, seen.changes, case
            when only_reads then false
            -- A message may be a hand-over, which changes nothing.
            when is_only_message then null
            when families is not null then true
            -- A look-up is asked with a few plain values.
            when len(json_keys(arguments)) not between 1 and 3
                or regexp_matches(arguments, '":\s*[\[{]') then true
        end) as changes
    from listed
    left join _tool_effects on tool_name = tool
    left join _stated_effects as stated on stated.run_id = listed.run_id and stated.tool_name = tool
    left join seen_tools as seen on seen.run_id = listed.run_id and seen.tool_name = tool
    where tool is not null
),

-- A reference that lists none of the run's plainly named look-ups lists changes only.
expected as (
    select * replace (coalesce(changes, case
        when not is_only_message and bool_and(changes is not false) over (partition by run_id)
            and run_id in (select run_id from seen_tools where reads_by_name) then true end) as changes)
    from with_effects
),

expected_tools as (
    select run_id, tool_name, bool_or(changes) as changes from expected group by run_id, tool_name
),

calls as materialized (
    select * from expected where changes is not false
    union all by name
    select
        call.run_id, false as is_expected, _n as id, tool_name, actor, as_json(input) as arguments,
        coalesce(if(_takes_message or _may_change, null, call.changes), expected_tools.changes) as changes,
        _takes_message as is_only_message
    from _call_effects as call
    semi join judged_runs using (run_id)
    left join expected_tools using (run_id, tool_name)
    join _steps as step on step.n = _n and step.kind in ('tool', 'side_tool')
    where succeeded and (call.changes is not false or _takes_message
        or _may_change and expected_tools.tool_name is not null)
),

nodes as materialized (
    select
        run_id, is_expected, calls.id, node.id as place, fullkey as path, node.value,
        node.type = 'VARCHAR' and regexp_matches(node.value, '^"[\[{]') and json_valid(node.value ->> '$') as holds_json
    from calls, json_tree(case when strlen(arguments) < 200000 then arguments end) as node
    where (node.type not in ('ARRAY', 'OBJECT') or node.value in ('[]', '{}') and fullkey <> '$')
        and (compare is null or list_contains(compare, top_argument(fullkey)))
),

-- `shape` is a path without its list positions, so that lists can be compared as bags.
leaves as (
    select *, regexp_replace(path, '\[\d+\]', '', 'g') as shape, plain_value(value ->> '$') as text
    from (
        select run_id, is_expected, id, [place] as place, path, value from nodes where not holds_json
        union all
        -- A tool that calls other tools takes their arguments as JSON in a string.
        select run_id, is_expected, held.id, [place, node.id], held.path || fullkey[2:], node.value
        from (from nodes where holds_json) as held, json_tree(held.value ->> '$') as node
        where node.type not in ('ARRAY', 'OBJECT') or node.value in ('[]', '{}')
    )
),

gathered as (
    select
        run_id, is_expected, id,
        list({path: path, shape: shape, value: value, key: key} order by place)
            filter (text is not null) as leaves,
        list(distinct shape) as shapes,
        hash(list(path || '=' || text order by path) filter (text is not null)) as in_order
    from (
        select *, hash(shape, text,
            row_number() over (partition by run_id, is_expected, id, shape, text order by place)) as key
        from leaves
    )
    group by run_id, is_expected, id
)

select
    run_id, is_expected, id, tool_name, actor, changes, arguments,
    coalesce(leaves, []) as leaves,
    coalesce(shapes, []) as shapes,
    coalesce(in_order, 0) as in_order,
    compare is null as is_whole,
    is_only_message,
    -- Arguments that the trace does not hold, or too long to take apart, cannot be called wrong.
    coalesce(strlen(arguments) < 200000, false) as is_readable
from calls
left join gathered using (run_id, is_expected, id);
