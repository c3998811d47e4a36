-- Extra calls that the run undid, and the calls that undid them. Either the tool's last call on the
-- record restored values from an earlier result, or a later call names only the record that the extra
-- call created.
-- Grain: one row per call. Key: n.
-- Needs: _call_pairs where expected_id is null qualify count(*) over (partition by run_id) >= 2
create or replace view _undone_calls as
with extra as materialized (
    select run_id, id as n, tool_name, in_order, [tokens(leaf.value ->> '$') for leaf in leaves[:20]] as given
    from _compared_calls
    where not is_expected and not is_only_message and changes and len(leaves) > 0
        and id in (select n from _call_pairs where expected_id is null)
    -- The bound keeps a very long run from costing its square.
    qualify count(*) over (partition by run_id) between 2 and 20
),

results as materialized (
    select run_id, n, tokens(left(output, 20000)) as shown
    from _steps
    where kind in ('tool', 'side_tool') and status = 'ok' and run_id in (select run_id from extra)
),

restored as (
    select distinct calls
    from (
        select run_id, list(n) as calls, min(n) as first_n, arg_max(given, n) as last_given
        from extra
        group by run_id, tool_name, given[1]
        having count(distinct in_order) > 1
    ) as changed
    join results on results.run_id = changed.run_id and results.n < first_n
    where list_bool_and([contains(shown, value) for value in last_given])
),

removed as (
    select [min(results.n), later.n] as calls
    from extra as later
    join results on results.run_id = later.run_id and results.n < later.n and contains(shown, given[1])
    where len(given) = 1
    group by later.n
    having min(results.n) in (select n from extra)
)

select distinct unnest(calls) as n from (from restored union all from removed);
