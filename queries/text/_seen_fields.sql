-- The fields in the tool results of runs that hand something on, however deeply they are nested or
-- wrapped in strings.
-- Grain: one row per result and leaf.
create or replace view _seen_fields as
with recursive wanted_runs as (
    select run_id
    from _run_setups
    join _run_identities using (run_id)
    left join _task_specs on _task_specs.task = _run_identities.task
    where (prompt in (select prompt from _task_needs) or len(facts) > 0)
        and run_id in (select run_id from handoffs where kind in ('summary', 'peer'))
),

leaves as (
    select
        0 as level, _n as call_n, null::varchar as path, result ->> '$' as value,
        true as is_text
    from tool_calls
    semi join wanted_runs using (run_id)
    where _succeeded and strlen(result) < 1000000
    union all
    select level + 1, call_n, concat(leaves.path, leaf.fullkey[2:]), leaf.atom ->> '$',
        leaf.type = 'VARCHAR'
    from (
        select *, case when json_valid(value) then value else from_python_repr(value) end as document
        from leaves
        where is_text and level < 4 and (starts_with(value, '{') or starts_with(value, '['))
            and not contains(value, repeat('[', 50))
    ) as leaves,
        json_tree(case when json_valid(document) then document end) as leaf
    where leaf.atom is not null
),

fields as (
    select call_n, path, value from leaves where path is not null
    union all
    -- A plain-text result of "key: value" lines.
    select call_n, '.' || trim(regexp_extract(pair, '^[^:=]*')), trim(regexp_extract(pair, '[:=](.*)', 1))
    from (
        select call_n, unnest(regexp_extract_all(left(value, 5000),
            '\pL[\pL_]*(?: \pL+){0,2} ?[:=] ?[^,;|\n]{1,60}')) as pair
        from leaves
        where level = 0 and not starts_with(value, '{') and not starts_with(value, '[')
    )
)

select run_id, _agent_n as agent_n, call_n, path, left(value, 200) as value
from fields
join tool_calls on tool_calls._n = call_n
where value <> '' and not starts_with(value, '{') and not starts_with(value, '[');
