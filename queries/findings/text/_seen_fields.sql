-- The fields in the tool results of runs that hand something on, however deeply they are nested or
-- wrapped in strings.
-- Grain: one row per result and leaf. Key: call_n, path.
-- Needs: handoffs semi join tool_calls using (run_id) where kind in ('summary', 'peer') and message is not null
create or replace view _seen_fields as
with recursive wanted_runs as (
    select run_id
    from _run_setups
    join _run_identities using (run_id)
    left join _task_specs on _task_specs.task = _run_identities.task
    where (prompt in (select prompt from _task_conditions) or len(facts) > 0)
        and run_id in (select run_id from handoffs where kind in ('summary', 'peer') and message is not null)
        and run_id not in (select run_id from _unread_parts where _hides_actions)
),

results as materialized (
    select _n as call_n, result ->> '$' as value
    from tool_calls
    semi join wanted_runs using (run_id)
    where _succeeded and strlen(result) < 1000000
),

-- One level at a time, since json_tree takes memory with the square of a document's size.
nodes as (
    select 0 as level, call_n, '' as path, value from results
    union all
    select
        level + 1, call_n,
        path || unnest(case when starts_with(document, '{')
            then list_transform(json_keys(document), lambda key: '.' || key)
            else list_transform(range(json_array_length(document)::bigint), lambda i: '[' || i || ']')
        end),
        unnest(case when starts_with(document, '{') then document ->> '$.*' else document ->> '$[*]' end)
    from (
        select level, call_n, path, case
            when json_valid(value) then value
            when json_valid(from_python_repr(value)) then from_python_repr(value)
        end as document
        from nodes
        where level < 50 and (starts_with(value, '{') or starts_with(value, '['))
    )
),

fields as (
    select call_n, path, value from nodes where level > 0
    union all
    -- A plain-text result of "key: value" lines.
    select call_n, '.' || trim(regexp_extract(pair, '^[^:=]*')), trim(regexp_extract(pair, '[:=](.*)', 1))
    from (
        select call_n, unnest(regexp_extract_all(left(value, 5000),
            replace('[L][L_]*(?: [L]+){0,2} ?[:=] ?[^,;|\n]{1,60}', 'L', letters()))) as pair
        from results
        where not starts_with(value, '{') and not starts_with(value, '[')
    )
)

select run_id, _agent_n as agent_n, call_n, path, left(value, 200) as value
from fields
join tool_calls on tool_calls._n = call_n
where value <> '' and not starts_with(value, '{') and not starts_with(value, '[');
