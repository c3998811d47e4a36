-- Grain: one row per architecture, data set and task. Key: architecture, dataset, task.
create or replace view call_counts as
select
    group_key.architecture as architecture,
    group_key.task as task,
    mean_llm_calls, mean_tool_calls, mean_delegations, mean_tokens, tool_error_rate,
    mean_duration_s, mean_cost_usd, runs_with_tokens, runs_with_cost,
    group_key.dataset as dataset
from _group_figures
order by architecture, dataset, task;

comment on view call_counts is 'What a run uses on average, over runs of every outcome. One row per architecture, data set and task.';
comment on column call_counts.architecture is 'Null for runs that name none.';
comment on column call_counts.task is 'Null for runs that name none.';
comment on column call_counts.mean_llm_calls is 'Model calls per run.';
comment on column call_counts.mean_tool_calls is 'Tool calls per run, not counting delegations.';
comment on column call_counts.mean_delegations is 'Workers started per run.';
comment on column call_counts.mean_tokens is 'Input plus output tokens (without usage, the ledger''s total), over the runs where they are known.';
comment on column call_counts.tool_error_rate is 'Failed tool calls / all tool calls; null with none.';
comment on column call_counts.mean_duration_s is 'Seconds per run, over the runs that have times.';
comment on column call_counts.mean_cost_usd is 'US dollars per run, over the runs whose cost is known.';
comment on column call_counts.runs_with_tokens is 'Number of runs that mean_tokens is averaged over.';
comment on column call_counts.runs_with_cost is 'Number of runs that mean_cost_usd is averaged over.';
comment on column call_counts.dataset is 'Data set that the task belongs to; null for runs that name none.';
