-- `_detected` is every file of detectors/ together.
-- Grain: one row per finding.
create or replace view findings as
select
    found.run_id,
    found.kind,
    agent.name as agent,
    found.subject,
    found.event_id,
    found.evidence,
    agent.agent_id,
    found.source_event_id,
    found.seen,
    found.said,
    row_number() over (partition by found.run_id order by found.n, found.kind, found.subject,
        found.evidence) as seq,
    found.rank as _rank,
    found.failure_class as _failure_class
from _detected as found
left join _agents as agent on agent.n = found.agent_n;

comment on view findings is 'What the detectors saw, in passing runs too. One row per finding.';
comment on column findings.run_id is 'Run in which it was seen.';
comment on column findings.kind is 'The detector, such as lost_fact or phantom_action.';
comment on column findings.agent is 'Name of the agent at fault.';
comment on column findings.subject is 'The field, tool, action or limit concerned.';
comment on column findings.event_id is 'Event at which it shows.';
comment on column findings.evidence is 'One sentence that says what was seen.';
comment on column findings.agent_id is 'The agent in `agents`.';
comment on column findings.source_event_id is 'Event that holds `seen`.';
comment on column findings.seen is 'The tool result that the finding rests on, if any; long ones are cut.';
comment on column findings.said is 'The hand-off, claim or review that the finding rests on, if any; long ones are cut.';
comment on column findings.seq is 'Order within the run, from 1.';
