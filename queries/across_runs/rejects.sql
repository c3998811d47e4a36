-- Grain: one row per line or record. Key: none.
create or replace view rejects as
select source, line, reason, raw, run_id from _rejects;

comment on view rejects is 'Input that could not be stored. One row per line or record; fix the file and ingest it again to clear them.';
comment on column rejects.source is 'File that holds it.';
comment on column rejects.line is 'Its line there, or its place in an array; null if the whole file is at fault.';
comment on column rejects.reason is 'What is wrong, and how to fix it.';
comment on column rejects.raw is 'The original text; only its start if the line is over the size limit.';
comment on column rejects.run_id is 'The run that it belongs to, if it could be read that far.';
