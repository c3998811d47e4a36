-- Grain: one row per architecture, data set and task. Key: architecture, dataset, task.
create or replace view pass_rates as
select
    group_key.architecture as architecture,
    group_key.task as task,
    runs, passed, failed, incomplete, ungraded, pass_rate, raw_pass_rate, ci_low, ci_high, simulated,
    group_key.dataset as dataset
from _group_figures
order by architecture, dataset, task;

comment on view pass_rates is 'How often each architecture passes each task. One row per architecture, data set and task.';
comment on column pass_rates.architecture is 'Null for runs that name none.';
comment on column pass_rates.task is 'Null for runs that name none.';
comment on column pass_rates.runs is 'All runs, whatever their outcome.';
comment on column pass_rates.passed is 'Runs that passed.';
comment on column pass_rates.failed is 'Runs that failed, those stopped by supervision included.';
comment on column pass_rates.incomplete is 'Runs in which the agents did not get a fair attempt, as when the provider was down.';
comment on column pass_rates.ungraded is 'Finished runs with no verdict.';
comment on column pass_rates.pass_rate is 'passed / (passed + failed); null with nothing graded.';
comment on column pass_rates.raw_pass_rate is 'The pass rate with incomplete runs counted as failures.';
comment on column pass_rates.ci_low is 'Lower end of Wilson''s 95% interval for pass_rate, on this very task.';
comment on column pass_rates.ci_high is 'Upper end of that interval.';
comment on column pass_rates.simulated is 'Whether any of the runs is simulated.';
comment on column pass_rates.dataset is 'Data set that the task belongs to; null for runs that name none.';
