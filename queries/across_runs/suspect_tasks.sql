-- Grain: one row per data set, task and reason. Key: dataset, task, reason.
create or replace view suspect_tasks as
with trials as materialized (
    select
        run_id, dataset, task, outcome, cause, evidence, (architecture, model) as side,
        cause = 'grader_error' or outcome = 'incomplete'
            and regexp_matches(evidence, 'EvaluationError|Verifier\w*Error|RewardFile') as grader_erred,
        case when cause <> 'unexplained' then (cause, concat(subject, ' ', actual))
            when not ends_with(reason, 'no reason given.') then (cause, reason) end as way
    from runs
    left join failures using (run_id)
    left join (select run_id, seq as finding_seq, actual from findings) using (run_id, finding_seq)
    where task is not null
),

judged as (
    select dataset, task, count(*) as runs, count(distinct side) as sides
    from trials
    where outcome in ('pass', 'fail') and grader_erred is not true
    group by dataset, task
    having sides > 1 and bool_and(outcome = 'fail')
),

same_failure as (
    select judged.dataset, judged.task, count(*) as runs, min(run_id) as run_id,
        format('All {} sides fail it, in {} of {} runs in the same way. {}', sides, count(*), judged.runs,
            arg_min(evidence, run_id)) as evidence
    from trials
    join judged on judged.task = trials.task and judged.dataset is not distinct from trials.dataset
    where outcome = 'fail' and way is not null and grader_erred is not true
    group by judged.dataset, judged.task, sides, judged.runs, way
    having count(distinct side) = sides and 2 * count(*) > judged.runs
),

grader_error as (
    select dataset, task, count(*) as runs, min(run_id) as run_id, arg_min(evidence, run_id) as evidence
    from trials
    where grader_erred
    group by dataset, task
),

-- Submitting is all that the last call does, whatever else it runs to do so.
efforts as (
    select run_id, bool_or(acts) as acted
    from (
        select run_id, not bool_or(kind = 'submit' and is_main)
                and bool_or(kind not in ('read', 'search', 'plan', 'test') and program is distinct from 'cd')
            or bool_or(kind in ('edit', 'create', 'delete', 'run')) as acts
        from actions
        group by run_id, call_seq
    )
    group by run_id
),

coding_runs as (
    select *, bool_or(acted is not null or run_id in (from _coding_setups)) over (partition by dataset, task) as is_coding
    from runs
    left join efforts using (run_id)
    where task is not null
),

passes_without_action as (
    select dataset, task, count(*) as runs, min(run_id) as run_id,
        'A run passed that changed no file and ran no program.' as evidence
    from coding_runs
    where outcome = 'pass' and is_coding and delegations = 0 and broken_links = 0
        and (llm_calls > 0 or (labels ->> 'agent') = 'nop')
        -- Outside a benchmark, the reply alone may be what is graded.
        and (tool_calls = 0 or not acted and dataset is not null and run_id in (
            select run_id from actions join runs using (run_id) group by run_id, tool_calls
            having count(distinct call_seq) = tool_calls))
        and run_id not in (select run_id from warnings where kind = 'unread_part')
        and run_id not in (select run_id from changed_files where event_id is not null or change = 'create')
    group by dataset, task
)

select task, dataset, reason, evidence, runs, run_id
from (
    select *, 'same_failure' as reason from same_failure
    union all by name
    select *, 'grader_error' as reason from grader_error
    union all by name
    select *, 'passes_without_action' as reason from passes_without_action
)
order by dataset, task, reason;

comment on view suspect_tasks is 'Tasks that may themselves be at fault. These are leads: a task that is only hard can look the same. One row per task and reason.';
comment on column suspect_tasks.task is 'The task.';
comment on column suspect_tasks.dataset is 'Its data set.';
comment on column suspect_tasks.reason is 'same_failure (no run passes, and every side, of at least two, fails in one way), grader_error, or passes_without_action (a coding run that did nothing passes).';
comment on column suspect_tasks.evidence is 'What was seen, in the run of `run_id`.';
comment on column suspect_tasks.runs is 'How many of its runs show it.';
comment on column suspect_tasks.run_id is 'One of them.';
