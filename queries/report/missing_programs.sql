-- The programs that a fifth of some sweep's runs, and at least three, called and never found,
-- commonest first. A sweep is one side's runs on one data set.
with lacking as materialized (
    select run_id, program, sweep_runs, count(*) over (partition by sweep, program) as sweep_lacking
    from (
        select run_id, (dataset, architecture, model) as sweep, count(*) over (partition by sweep) as sweep_runs
        from _selected
    )
    join missing_programs using (run_id)
    where not found_later
),

programs as (
    select program, count(*) as runs
    from lacking
    group by program
    having bool_or(sweep_lacking >= 3 and 5 * sweep_lacking >= sweep_runs)
)

select
    list(program order by runs desc, program) as programs,
    (select count(distinct run_id) from lacking semi join programs using (program)) as lacking,
    (select count(*) from _selected) as selected
from programs
having count(*) > 0;
