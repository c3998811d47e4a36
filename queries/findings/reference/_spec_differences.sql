-- A spec's failed `expect` and `forbid` checks, in the terms of `_reference_differences`.
-- Grain: one row per missing call, forbidden call and wrong argument. Key: run_id, kind, n, place, argument.
-- Needs: task_checks where not passed and kind in ('expect', 'forbid')
create or replace view _spec_differences as
with failed as materialized (
    select run_id, seq, kind, subject as tool_name, text, arguments as stated_arguments
    from _spec_checks
    semi join (from task_checks where not passed) using (run_id, seq)
),

-- The nearest call that answers to no other check, and to this one only.
near_misses as materialized (
    from (
        select run_id, seq, n, arguments, unmet
        from _spec_attempts
        semi join (from failed where kind = 'expect') using (run_id, seq)
        where succeeded and n not in (select n from _spec_attempts where matches and kind = 'expect')
        qualify row_number() over (partition by run_id, seq order by len(unmet), n) = 1
    )
    qualify row_number() over (partition by n order by len(unmet), seq) = 1
),

wrong as (
    select
        run_id, 'wrong_argument' as kind, tool_name, n, place,
        '$' || regexp_replace(c.path, '/(\d+)\b', '[\1]', 'g').replace('/', '.').replace('~1', '/')
            .replace('~0', '~') as path,
        top_argument(path) as argument,
        case when c.test = 'equals' then c.value end as expected,
        json_extract(arguments, c.path) as actual,
        case when list_bool_and([each.test in ('equals', 'has_size') for each in unmet])
            and stated_arguments is not null then json_merge_patch(arguments, stated_arguments)
        end as expected_arguments,
        case c.test
            when 'equals' then excerpt(c.value, 120)
            when 'has_size' then (c.value ->> '$') || ' items'
            when 'contains' then 'a value containing ' || excerpt(c.value, 120)
            when 'not_contains' then 'a value not containing ' || excerpt(c.value, 120)
            else 'a value matching ' || excerpt(c.value, 120)
        end as requirement
    from (select *, generate_subscripts(unmet, 1) as place, unnest(unmet) as c from near_misses)
    join failed using (run_id, seq)
    qualify row_number() over (partition by n, argument order by c.test = 'has_size', place) = 1
),

missing as (
    select
        run_id, 'missing_action' as kind, tool_name, seq as place, text as requirement,
        stated_arguments as expected_arguments
    from failed
    anti join near_misses using (run_id, seq)
    anti join _partly_seen_runs using (run_id)
    where failed.kind = 'expect'
),

forbidden as (
    select run_id, 'extra_action' as kind, tool_name, min(n) as n, seq as place, text as requirement
    from failed
    join _spec_attempts using (run_id, seq, kind)
    where kind = 'forbid' and succeeded and matches
    group by run_id, seq, tool_name, text
)

select *, 'agent' as actor, 'sure_difference' as ranked_as, false as only_if_failed
from (from wrong union all by name from missing union all by name from forbidden);
