-- A spec's failed check of the output or of a limit. Text that the output lacks is a missing answer.
-- Needs: task_checks where not passed and kind in ('output', 'limit')
create or replace view _unmet_spec as
with unmet as (
    select
        run_id, seq, checks.kind as check_kind, subject as unit, final_output,
        'Expected ' || expected || ', but ' || observed || '.' as evidence,
        list_filter(conditions, lambda c:
            c.test <> 'not_contains' and not meets(to_json(final_output), c.test, c.value))[1].value as answer
    from _spec_checks as checks
    join task_checks using (run_id, seq)
    join _run_progress using (run_id)
    where not passed and checks.kind in ('output', 'limit')
)

select
    run_id,
    if(answer is null, 'failed_check', 'missing_answer') as kind,
    n,
    agent_n,
    event_id,
    coalesce(left(answer ->> '$', 200), 'max_' || unit, 'output') as subject,
    evidence,
    if(answer is null, 'failed_check', 'missing_answer') as ranked_as,
    seq as place,
    'task_failure' as failure_class,
    'reference' as basis,
    case when answer is null then subject end as topic,
    answer as expected,
    case when check_kind = 'output' then left(final_output, 2000) end as said
from unmet
left join _last_steps using (run_id);
