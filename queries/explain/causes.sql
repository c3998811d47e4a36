-- The verdict and root cause of each run in $runs.
select
    run_id, architecture, task, trial, outcome, runs.failure_class, cause, failures.agent,
    failures.subject, failures.event_id, failures.evidence, reason, seen, said, source_event_id,
    agent_id, has_content, simulated, failures.basis, path as argument_path,
    expected::varchar as expected, actual::varchar as actual, expected_event_id, actual_event_id,
    framework, failures.topic, dataset, expected_arguments::varchar as expected_arguments
from runs
left join failures using (run_id)
left join (select * rename (seq as finding_seq) from findings) using (run_id, finding_seq)
where run_id in (select unnest($runs::varchar[]));
