-- Grain: one row per finding. Key: run_id, seq.
-- Needs: _found
create or replace view findings as
select
    run_id, kind, agent, subject, event_id, evidence, agent_id, source_event_id, seen, said,
    row_number() over (partition by run_id order by place) as seq,
    basis, topic, tool, actor, path, expected, actual, expected_arguments, expected_event_id, actual_event_id,
    rank as _rank,
    failure_class as _failure_class
from _found
where only_if_failed is not true
    or run_id in (select run_id from _verdicts where outcome = 'fail');

comment on view findings is 'Mistakes that the detectors found, in both failed and passing runs. One row per finding.';
comment on column findings.run_id is 'Run in which it was seen.';
comment on column findings.kind is 'The detector, such as lost_fact or phantom_action.';
comment on column findings.agent is 'Name of the agent at fault.';
comment on column findings.subject is 'The field, tool, action or limit concerned.';
comment on column findings.event_id is 'Event at which the mistake happened.';
comment on column findings.evidence is 'One sentence that says what was seen.';
comment on column findings.agent_id is 'The agent in `agents`.';
comment on column findings.source_event_id is 'Event that holds `seen`.';
comment on column findings.seen is 'The tool result that the finding is based on, if any; truncated if long.';
comment on column findings.said is 'The hand-off, claim, reply or review that the finding is based on, if any; truncated if long.';
comment on column findings.seq is 'Order within the run, from 1.';
comment on column findings.basis is 'What the finding is based on: trace (the run alone), reference (the task''s expected actions or spec) or grader.';
comment on column findings.topic is 'The tool, the limit or the kind of check. `tracekit failures` groups by it.';
comment on column findings.tool is 'Tool of a missing or extra action or a wrong argument.';
comment on column findings.actor is 'Who made that call, or should have: agent, or user (a simulated one).';
comment on column findings.path is 'JSONPath of a wrong value within the call''s arguments.';
comment on column findings.expected is 'As JSON: the right value at `path`, the answer, the target, or the fact that was lost.';
comment on column findings.actual is 'As JSON: the value at `path`, or the answer that a scorer rejected. Null if there was none.';
comment on column findings.expected_arguments is 'As JSON: all the arguments that a missing or wrong call should have had, if they are known.';
comment on column findings.expected_event_id is 'Event in which `expected` first appeared before the wrong call; null if it did not.';
comment on column findings.actual_event_id is 'Event in which `actual` first appeared before the wrong call; null if it did not.';
