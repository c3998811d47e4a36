-- The rows of all detectors in detectors/. A detector may leave out columns that it does not need.
-- Grain: one row per finding. Key: run_id, kind, n, place, subject, evidence.
-- Joins: findings/detectors
create or replace view _detected as
select null::varchar as run_id, null::varchar as kind, null::bigint as n,
    null::bigint as agent_n, null::varchar as event_id, null::varchar as subject,
    null::varchar as evidence, null::integer as rank, null::varchar as failure_class,
    null::varchar as source_event_id, null::varchar as seen, null::varchar as said,
    null::boolean as only_if_failed, null::bigint as place, null::varchar as basis,
    null::varchar as topic, null::varchar as tool, null::varchar as actor, null::varchar as path,
    null::json as expected, null::json as actual, null::json as expected_arguments,
    null::varchar as expected_event_id, null::varchar as actual_event_id,
    null::boolean as tried_as_expected, null::boolean as is_outside_fault,
    null::varchar as ranked_as
where false;
