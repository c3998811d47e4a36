-- Grain: one row per grade in a trace. Key: run_id, seq.
-- Needs: _steps where kind = 'grade'
create or replace view grades as
with stated as (
    select run_id, n, event_id, unnest(from_json(detail, '{
        "scorer": "varchar", "passed": "boolean", "score": "double", "answer": "varchar",
        "reason": "varchar", "failure_class": "varchar", "decides": "boolean", "checks": "json",
        "output": "varchar"
    }'))
    from _steps
    where kind = 'grade'
)

select
    run_id,
    row_number() over (partition by run_id order by n) as seq,
    event_id, scorer, passed, score, answer, reason, failure_class,
    coalesce(decides, true) as decides,
    checks, output,
    n as _n
from stated;

comment on view grades is 'The result of each scorer in a trace. Verdicts from grades files are not included. One row per run and grade.';
comment on column grades.run_id is 'Run that was graded.';
comment on column grades.seq is 'Order within the run, from 1.';
comment on column grades.event_id is 'Event that holds the grade.';
comment on column grades.scorer is 'Name of the scorer, if the trace gives one.';
comment on column grades.passed is 'Whether the scorer passed the run; null if it gave only a score.';
comment on column grades.score is 'The score, on the scorer''s own scale.';
comment on column grades.answer is 'The answer that the scorer took from the run.';
comment on column grades.reason is 'The scorer''s explanation.';
comment on column grades.failure_class is 'The class that the scorer gave a failure.';
comment on column grades.decides is 'Whether it counts towards `runs.outcome`; the last such grade wins.';
comment on column grades.checks is 'JSON list of what the scorer looked at: kind, name, passed and reason.';
comment on column grades.output is 'The end of what a grader that runs tests printed, for a failed run.';
