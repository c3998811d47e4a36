-- The grader names what failed: a patch, tests, an assertion, or a scorer that says why.
-- Needs: _grader_details where not passed
create or replace view _failed_check as
with checks as materialized (
    select run_id, generate_subscripts(checks, 1) as place, unnest(checks, max_depth := 2)
    from _grader_details
    where not _grader_details.passed
),

patches as (
    select
        run_id, name as subject, name as topic, 0 as place, 'failed_check' as ranked_as,
        concat('The grader had no patch to test (', name, ')', ': ' || rtrim(excerpt(reason, 200), '.'), '.')
            as evidence
    from checks
    where kind = 'patch' and not passed
),

tests as (
    select
        run_id,
        arg_min(name, checks.place) as subject,
        if(kind = 'target_test', 'target tests still fail', 'broke passing tests') as topic,
        if(kind = 'target_test', 1, 2) as place,
        'failed_check' as ranked_as,
        concat(if(kind = 'target_test', 'Target tests still fail', 'The change broke passing tests'),
            ' (', thousands(count(*)), '): ',
            array_to_string(arg_min(both_ends(name, 120), checks.place, 3), ', '),
            if(count(*) > 3, ', …', '.'),
            ' The first says: "' || excerpt(split_part(arg_min_null(reason, checks.place), chr(10), 1), 200) || '"') as sentence
    from checks
    anti join patches using (run_id)
    where kind in ('target_test', 'existing_test') and not passed
    group by run_id, kind
),

-- A check of the state or of an action says less than the difference that made it fail.
others as (
    select
        run_id, left(name, 200) as subject, left(name, 200) as topic, 2 + place as place,
        if(kind = 'state', 'failed_state_check', 'failed_check') as ranked_as,
        concat('The grader''s ', case kind when 'state' then 'check of the final state, '
                when 'action' then 'check for the call ' when 'assertion' then 'assertion ' else 'check ' end,
            '"', excerpt(name, 200), '"', if(kind = 'state', ',', ''),
            ' with ' || nullif(excerpt(arguments, 160), '{}'), ' failed',
            ': ' || rtrim(excerpt(reason, 300), '.'), '.') as evidence
    from checks
    where not passed and kind not in ('patch', 'target_test', 'existing_test', 'output')
        and not (kind in ('state', 'action') and run_id in (select run_id from _differences))
    qualify row_number() over (partition by run_id order by place) <= 10
),

-- A scorer that gives nothing but a score, or a word for it, names no cause.
scorers as (
    select
        run_id, scorer as subject, scorer as topic, 0 as place, 'failed_check' as ranked_as,
        concat('The scorer ', scorer, ' rejected ',
            coalesce('the answer "' || both_ends(answer, 160) || '"', 'the run'),
            '; the target is "' || nullif(excerpt(array_to_string(target, '" or "'), 160), '') || '"', '.',
            case when lower(reason) is distinct from lower(answer)
                then ' It said: "' || both_ends(reason, 400) || '"' end)
            as evidence,
        to_json(target[1]) as expected,
        to_json(left(answer, 2000)) as actual
    from _grader_details
    left join _references using (run_id)
    where not passed and scorer is not null and (coalesce(answer, target[1]) is not null or contains(reason, ' '))
        and run_id not in (select run_id from checks where not checks.passed)
),

found as (
    from patches
    union all by name
    select * exclude (sentence), case when place = 1 then string_agg(sentence, ' ') over (partition by run_id
        order by place rows between current row and 1 following) else sentence end as evidence
    from tests
    union all by name
    from others
    union all by name
    from scorers
)

select
    found.*, 'failed_check' as kind, n, agent_n, event_id, 'task_failure' as failure_class, 'grader' as basis,
    true as only_if_failed
from found
left join _last_steps using (run_id);
