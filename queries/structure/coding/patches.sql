-- Grain: one row per run and file of its submitted patch. Key: run_id, path.
-- Needs: _patch_files
create or replace view patches as
select run_id, seq, path, change, added, removed, diff
from _patch_files;

comment on view patches is 'The patch that a run submitted. One row per run and file.';
comment on column patches.run_id is 'Run that submitted it.';
comment on column patches.seq is 'Order within the patch, from 1.';
comment on column patches.path is 'Relative to the repository; the new name of a renamed file.';
comment on column patches.change is 'create, edit or delete.';
comment on column patches.added is 'Lines added; null for a binary file.';
comment on column patches.removed is 'Lines removed; null for a binary file.';
comment on column patches.diff is 'This file''s part of the patch, as it was submitted.';
