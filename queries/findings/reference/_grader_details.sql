-- The deciding scorer's answer, reason and checks for each run.
-- Grain: one row per run whose deciding grade names a scorer or has checks. Key: run_id.
-- Needs: grades where scorer is not null or checks is not null or output is not null
create or replace view _grader_details as
with deciding as (
    select
        run_id, passed, scorer, answer, reason, output, _n, event_id,
        list_filter(from_json(coalesce(checks, printed_checks), '[{
            "kind": "varchar", "name": "varchar", "passed": "boolean", "reason": "varchar",
            "arguments": "json", "counts": "boolean"
        }]'), lambda each: each.counts is not false) as checks
    from grades
    left join (
        select run_id, to_json([{kind: 'target_test', name: name, passed: false} for name in failed_tests]) as printed_checks
        from _grader_outputs
    ) using (run_id)
    where decides and passed is not null
    qualify row_number() over (partition by run_id order by seq desc) = 1
)

select
    run_id, passed, scorer, nullif(trim(answer), '') as answer, nullif(trim(reason), '') as reason, checks,
    output, _n, event_id,
    len([1 for each in checks if each.kind in ('patch', 'target_test', 'existing_test')]) > 0 as has_tests,
    -- A check of the whole state says whether the calls, taken together, had the right effect.
    -- So does the verdict of a grader that lists only answers, and found them all.
    coalesce(list_bool_and([each.passed for each in checks if each.kind = 'state']),
        case when list_bool_and([each.kind = 'output' and each.passed is true for each in checks]) then passed end
    ) as state_right,
    coalesce(len([1 for each in checks if each.kind in ('assertion', 'action')]) > 0, false)
        and state_right is null as is_graded_by_action,
    -- Whatever the calls were, they did all that was checked, and the verdict has another ground.
    coalesce(state_right, is_graded_by_action
        and list_bool_and([each.passed for each in checks if each.kind in ('assertion', 'action')])
        and (passed or not list_bool_and([each.passed for each in checks]))) as calls_sufficed
from deciding
where scorer is not null or len(checks) > 0 or output is not null;
