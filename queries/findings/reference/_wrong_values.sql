-- Where a call's arguments differ from those of the expected call that it is paired with.
-- `is_minor` marks what seldom matters: the wording of prose, the order of a list, an empty
-- value that is left out, or an argument that the reference does not mention.
-- Grain: one row per call and argument. Key: n, argument.
-- Needs: _call_pairs where expected_id is not null and n is not null
create or replace view _wrong_values as
with pairs as materialized (
    select
        pair.run_id, n, expected_id, wanted.leaves as wanted_leaves, made.leaves as made_leaves,
        wanted.shapes, wanted.is_whole
    from _call_pairs as pair
    join _compared_calls as wanted
        on wanted.run_id = pair.run_id and wanted.is_expected and wanted.id = expected_id
    join _compared_calls as made on made.run_id = pair.run_id and not made.is_expected and made.id = n
    where wanted.is_readable and made.is_readable and wanted.in_order <> made.in_order
        and not wanted.is_only_message and not made.is_only_message
),

wanted as materialized (
    select n, generate_subscripts(wanted_leaves, 1) as place, unnest(wanted_leaves, max_depth := 2) from pairs
),

made as materialized (
    select n, generate_subscripts(made_leaves, 1) as place, unnest(made_leaves, max_depth := 2) from pairs
),

lacking as (
    select *, row_number() over (partition by n, shape order by place) as turn
    from wanted anti join made using (n, key)
),

surplus as (
    select *, row_number() over (partition by n, shape order by place) as turn
    from made anti join wanted using (n, key)
),

mentioned as (
    select n, unnest(shapes) as shape, true as is_mentioned from pairs
),

-- The values that both sides have, each with a digest of the list item that it is part of.
shared as materialized (
    select *, sum(hash(shape, plain_value(value ->> '$'))::hugeint)
        over (partition by n, is_wanted, regexp_extract(path, '^.*\[\d+\]')) as item
    from (
        select *, true as is_wanted from wanted semi join made using (n, key)
        union all
        select *, false from made semi join wanted using (n, key)
    )
),

differences as (
    select
        n, coalesce(surplus.path, lacking.path) as path, lacking.value as expected, surplus.value as actual,
        is_mentioned is null or case when actual is null then (expected ->> '$') in ('', '[]', '{}')
            else (is_prose(expected ->> '$') or is_prose(actual ->> '$'))
                and is_message(json_object('expected', expected, 'actual', actual)) end is true as is_minor,
        (expected is null or actual is null)::integer * 100000 + coalesce(lacking.place, surplus.place) as place
    from lacking
    full join surplus using (n, shape, turn)
    left join mentioned using (n, shape)
    union all
    -- The same values, in other places: whole items in another order, or fields crossed between items.
    select
        n, path, wanted.value, made.value, (n, made.item) in (select (n, item) from shared where is_wanted),
        200000 + wanted.place
    from (from shared where is_wanted) as wanted
    join (from shared where not is_wanted) as made using (n, path)
    where plain_value(wanted.value ->> '$') <> plain_value(made.value ->> '$')
)

select run_id, n, expected_id, top_argument(path) as argument, path, expected, actual, is_minor, place
from differences
join pairs using (n)
where is_whole or top_argument(path) in [top_argument(shape) for shape in shapes]
qualify row_number() over (partition by n, argument order by is_minor, place) = 1;
