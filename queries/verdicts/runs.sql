-- Grain: one row per run. Key: run_id.
create or replace view runs as
select
    run_id,
    source,
    named.architecture,
    named.task,
    named.trial,
    coalesce(named.labels ->> 'model', facts.model) as model,
    named.labels,
    outcome,
    failure_class,
    events,
    facts.llm_calls,
    facts.tool_calls,
    tool_errors,
    delegations,
    input_tokens,
    output_tokens,
    cached_input_tokens,
    cost_usd,
    duration_s,
    tokens,
    started_at,
    score,
    reason,
    coalesce(facts.simulated or (named.labels ->> 'simulated') = 'true', false) as simulated,
    has_content,
    broken_links,
    pool_tokens,
    max_depth,
    prompt,
    final_output,
    named.labels ->> 'dataset' as dataset,
    coalesce(named.labels ->> 'framework', facts.framework) as framework,
    active_s
from _run_facts as facts
join _run_identities as named using (run_id)
join _run_progress using (run_id)
join _verdicts using (run_id)
left join failures using (run_id);

comment on view runs is 'Each run''s identity, outcome and totals. One row per run.';
comment on column runs.run_id is 'Unique in the store.';
comment on column runs.source is 'File that held the run''s first event.';
comment on column runs.architecture is 'From --label, a grades file or the run, in that order.';
comment on column runs.task is 'From --label, a grades file, the run or a task spec''s prompt_contains.';
comment on column runs.trial is 'Which repeat of the task this is.';
comment on column runs.model is 'The label `model`, else the one that the run states, else the model of the run''s first answered call.';
comment on column runs.labels is 'JSON object of all other labels; read one with labels ->> ''key''.';
comment on column runs.outcome is 'pass, fail, incomplete (the agents did not get a fair attempt) or ungraded.';
comment on column runs.failure_class is 'As in `failures`; null for a passed or ungraded run.';
comment on column runs.events is 'Number of stored events or spans, including orphans.';
comment on column runs.llm_calls is 'Model calls, including failed ones. Like the next three, null for a result without a transcript.';
comment on column runs.tool_calls is 'Tool calls, not counting delegations.';
comment on column runs.tool_errors is 'Tool calls that failed.';
comment on column runs.delegations is 'Workers started; peer hand-offs are not counted.';
comment on column runs.input_tokens is 'Prompt tokens; null if an answered call lacks the figure, or no call has it.';
comment on column runs.output_tokens is 'Generated tokens; null if an answered call lacks the figure, or no call has it.';
comment on column runs.cached_input_tokens is 'The part of the input read from a cache, summed where it is given.';
comment on column runs.cost_usd is 'US dollars; null if any answered call is unpriced.';
comment on column runs.duration_s is 'Seconds from the first event to the last, not counting grade events; null if the trace has no times.';
comment on column runs.tokens is 'The run''s total in `budget_ledger`.';
comment on column runs.started_at is 'Time of the first event.';
comment on column runs.score is 'The score in a supplied grade.';
comment on column runs.reason is 'The failed check, or the reason given for the verdict.';
comment on column runs.simulated is 'Whether a simulation, not a real model, made the run.';
comment on column runs.has_content is 'False if the trace has no prompts, outputs or tool data. The detectors that read text then find nothing.';
comment on column runs.broken_links is 'Events that are orphans or on a cycle.';
comment on column runs.pool_tokens is 'Size of the run''s token pool, if it had one.';
comment on column runs.max_depth is 'The run''s depth limit, if it had one.';
comment on column runs.prompt is 'The task as it was given.';
comment on column runs.final_output is 'The run''s answer, else that of its last top-level agent.';
comment on column runs.dataset is 'The label `dataset`. Tasks of different data sets are different tasks, whatever their ids.';
comment on column runs.framework is 'The label `framework`, else what wrote the trace, if that is known.';
comment on column runs.active_s is 'Seconds in which at least one model or tool call was under way; null if no call has both a start and an end.';
