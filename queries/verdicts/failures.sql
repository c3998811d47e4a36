-- The root cause is the finding of the lowest rank and, within a rank, the earliest.
-- Grain: one row per failed or incomplete run. Key: run_id.
-- Needs: _verdicts where outcome in ('fail', 'incomplete')
create or replace view failures as
with candidates as (
    select
        findings.*,
        -- A symptom is tied to what failed when the verdict's reason names its tool.
        coalesce(_rank, case when kind in ('loop', 'unrecovered_tool_error') and contains(reason, subject)
            and contains(spaced(reason), spaced(subject))
            then (select rank from _cause_ranks where ranked_as = 'symptom_in_verdict') end) as rank
    from findings
    join _verdicts using (run_id)
    -- A run that never had its chance is not to blame for what it left undone.
    where outcome = 'fail' or basis = 'trace'
),

root_causes as (
    select *
    from candidates
    where rank is not null
    qualify row_number() over (partition by run_id order by rank, seq) = 1
),

classified as (
    select
        verdict.run_id,
        verdict.supplied_class,
        case when outcome = 'incomplete' then 'incomplete'
            else coalesce(_failure_class, 'task_failure') end as derived_class,
        coalesce(cause.kind, 'unexplained') as cause,
        cause.agent,
        cause.subject,
        coalesce(cause.event_id, verdict.event_id) as event_id,
        coalesce(cause.evidence, verdict.reason || case when has_content then ''
            else ' Content is absent from this trace, so the detectors that read text are quiet.' end
        ) as evidence,
        cause.seq as finding_seq,
        cause.basis,
        cause.topic
    from _verdicts as verdict
    join _run_progress using (run_id)
    left join root_causes as cause using (run_id)
    where outcome in ('fail', 'incomplete')
)

select
    run_id,
    coalesce(supplied_class, derived_class) as failure_class,
    derived_class, cause, agent, subject, event_id, evidence, finding_seq, basis, topic
from classified;

comment on view failures is 'Why runs did not pass. One row per failed or incomplete run.';
comment on column failures.run_id is 'The run.';
comment on column failures.failure_class is 'The class in a supplied grade, else `derived_class`.';
comment on column failures.derived_class is 'The class that tracekit derives from the events alone.';
comment on column failures.cause is 'Kind of the root-cause finding; unexplained if no finding can be the cause.';
comment on column failures.agent is 'Name of the agent at fault.';
comment on column failures.subject is 'The field, tool, action or limit concerned.';
comment on column failures.event_id is 'Event at which the mistake happened.';
comment on column failures.evidence is 'The finding''s sentence or, if unexplained, the failed check.';
comment on column failures.finding_seq is 'The root cause''s `seq` in `findings`.';
comment on column failures.basis is 'What the cause is based on: trace (the run alone), reference (the task''s expected actions or spec) or grader. Null if unexplained.';
comment on column failures.topic is 'As in `findings`.';
