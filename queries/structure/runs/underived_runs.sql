-- This query gives no rows. The store adds one for each run that could not be derived.
-- Grain: one row per run. Key: run_id.
create or replace view underived_runs as
select null::varchar as run_id, null::varchar as source, null::bigint as events,
    null::varchar as reason
where false;

comment on view underived_runs is 'Runs whose events are stored, but that are missing from the other views because deriving them failed. One row per run; `tracekit rebuild` tries again.';
comment on column underived_runs.run_id is 'The run, whose events are in `events`.';
comment on column underived_runs.source is 'File that held its first event.';
comment on column underived_runs.events is 'Number of stored events.';
comment on column underived_runs.reason is 'Why it failed, such as the memory limit.';
