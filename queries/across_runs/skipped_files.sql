-- Grain: one row per file and reason. Key: source, reason.
create or replace view skipped_files as
select source, reason, whole from _skipped;

comment on view skipped_files is 'Files in which an ingest found no runs, and parts of files that it skipped. One row per file and reason.';
comment on column skipped_files.source is 'The file.';
comment on column skipped_files.reason is 'Why it was skipped, worded to follow "the file".';
comment on column skipped_files.whole is 'False if runs were read from the rest of the file.';
