-- Deriving gives no such row: the store adds one for a run on which deriving fails.
-- Grain: one row per run.
create or replace view underived_runs as
select null::varchar as run_id, null::varchar as source, null::bigint as events,
    null::varchar as reason
where false;

comment on view underived_runs is 'Runs that are in the log and in no other view, because deriving them failed. One row per run; `tracekit rebuild` tries again.';
comment on column underived_runs.run_id is 'The run, whose events are in `events`.';
comment on column underived_runs.source is 'File that held its first event.';
comment on column underived_runs.events is 'Its stored events.';
comment on column underived_runs.reason is 'Why it failed, such as the memory limit.';
