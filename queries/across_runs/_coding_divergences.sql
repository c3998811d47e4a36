-- How a failed coding run differs from the passing trials of its task, by files and kinds of action.
-- `tier` is 1 for changed files, 2 for what it never did, and 3 for what it never read.
-- Grain: one row per difference. Key: run_id, tier, subject.
create or replace view _coding_divergences as
with trials as materialized (
    select run_id, task_n, passed, passes from _contrasted_runs
),

done as materialized (
    select run_id, task_n, passed, passes, seq, event_id, kind, paths, failed, tests_ran
    from actions
    join trials using (run_id)
),

-- New files are named at will, so only their absence can tell.
facts as materialized (
    select run_id, task_n, passed, passes, 1 as tier, path as subject, event_id, change <> 'create' as can_be_extra
    from changed_files
    join trials using (run_id)
    where event_id is not null and not is_test and not is_scratch
    union all
    select run_id, task_n, passed, passes, 2, kind, arg_min(event_id, seq), false
    from done
    where kind in ('run', 'install', 'submit') and failed is not true or kind = 'test' and tests_ran is not false
    group by run_id, task_n, passed, passes, kind
    union all
    select run_id, task_n, passed, passes, 3, path, arg_min(event_id, seq), false
    from (select *, unnest(paths) as path from done where kind in ('read', 'edit', 'create') and not failed)
    group by run_id, task_n, passed, passes, path
    having not passed or arg_min(kind, seq) = 'read'
),

usual as materialized (
    select task_n, tier, subject, count(*) = passes as in_all
    from facts
    where passed
    group by task_n, passes, tier, subject
),

last_calls as (
    select run_id, task_n, arg_max(event_id, seq) as event_id from done where not passed group by run_id, task_n
)

select
    run_id, tier, case tier when 3 then 'missing_lookup' else 'missing_action' end as kind, subject, event_id, 0 as place,
    case tier
        when 1 then format('did not change {}, which every passing trial changed.', subject)
        when 3 then format('never read {}, which every passing trial read.', subject)
        else format('never {}, which every passing trial did.', case subject when 'test' then 'ran tests'
            when 'run' then 'ran a program with success' when 'install' then 'installed anything' else 'submitted' end)
    end as words
from last_calls
join (from usual where in_all) using (task_n)
anti join facts using (run_id, tier, subject)
union all
select run_id, tier, 'extra_action', subject, event_id, 1, format('changed {}, which no passing trial changed.', subject)
from (from facts where not passed and can_be_extra)
semi join usual using (task_n)
anti join usual using (task_n, tier, subject);
