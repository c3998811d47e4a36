-- Pairs each call with an expected call, by arguments and never by order: first equal calls, then the
-- most similar, then any remaining calls of the same tool.
-- Grain: one row per pair, and per call of either side that has no partner. Key: run_id, expected_id, n.
-- Needs: _compared_calls
create or replace view _call_pairs as
with tool_shapes as (
    select run_id, actor, tool_name, list_distinct(flatten(list(shapes))) as wanted_shapes
    from _compared_calls
    where is_expected
    group by all
),

-- An argument that the reference does not mention may have any value.
signed as materialized (
    select
        run_id, actor, tool_name, is_expected, id,
        list_sort([leaf.key for leaf in leaves if list_contains(wanted_shapes, leaf.shape)]) as keys,
        leaves[1].key as first_key,
        row_number() over (partition by run_id, actor, tool_name, is_expected, keys order by id) as turn
    from _compared_calls
    left join tool_shapes using (run_id, actor, tool_name)
),

equal as materialized (
    select run_id, wanted.id as expected_id, made.id as n
    from (from signed where is_expected) as wanted
    join (from signed where not is_expected) as made using (run_id, actor, tool_name, keys, turn)
),

unequal as materialized (
    select
        * exclude (turn),
        row_number() over (partition by run_id, actor, tool_name, is_expected order by id) as turn
    from signed
    anti join (select run_id, unnest([true, false]) as is_expected, unnest([expected_id, n]) as id from equal)
        using (run_id, is_expected, id)
),

-- Each is the other's best. The bound keeps a very long run from costing its square.
alike as materialized (
    select run_id, expected_id, n
    from (
        select run_id, wanted.id as expected_id, made.id as n,
            -- The first argument most often names the record, so it counts for a little more.
            (len(list_intersect(wanted.keys, made.keys)) + if(list_contains(made.keys, wanted.first_key), 0.5, 0))
                / (len(wanted.keys) + 0.5) as shared
        from (from unequal where is_expected and turn <= 100) as wanted
        join (from unequal where not is_expected and turn <= 100) as made using (run_id, actor, tool_name)
    )
    qualify rank() over (partition by run_id, expected_id order by shared desc) = 1
        and rank() over (partition by run_id, n order by shared desc) = 1
),

best as materialized (
    from (
        from alike
        qualify row_number() over (partition by run_id, expected_id order by n)
            = row_number() over (partition by run_id, n order by expected_id)
    )
    qualify row_number() over (partition by run_id, expected_id order by n) = 1
        and row_number() over (partition by run_id, n order by expected_id) = 1
),

rest as materialized (
    select
        run_id, actor, tool_name, is_expected, id,
        row_number() over (partition by run_id, actor, tool_name, is_expected order by id) as turn
    from unequal
    anti join (select run_id, unnest([true, false]) as is_expected, unnest([expected_id, n]) as id from best)
        using (run_id, is_expected, id)
)

from equal
union all
from best
union all
select run_id, wanted.id, made.id
from (from rest where is_expected) as wanted
full join (from rest where not is_expected) as made using (run_id, actor, tool_name, turn);
