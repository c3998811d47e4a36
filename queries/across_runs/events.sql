-- Grain: one row per event. Key: run_id, event_id.
create or replace view events as
select
    run_id, event_id, parent_event_id, event_type, timestamp, payload, metadata, source, line, extra
from _log;

comment on view events is 'The log, as it was ingested. One row per event or span.';
comment on column events.run_id is 'Run that holds the event.';
comment on column events.event_id is 'Unique within its run.';
comment on column events.parent_event_id is 'Null at the root.';
comment on column events.event_type is 'Unknown types are kept; an OpenTelemetry span has the type span.';
comment on column events.timestamp is 'When it happened; null if the source has no times.';
comment on column events.payload is 'JSON object; its fields depend on the type.';
comment on column events.metadata is 'JSON object, as given.';
comment on column events.source is 'File that the event first came from.';
comment on column events.line is 'Its line there, or its place in an array.';
comment on column events.extra is 'JSON object of any other top-level fields.';
