-- Tells apart tasks that share an id and expect different things.
-- Grain: one row per run that has a reference. Key: run_id.
-- Kept: in the store
-- Needs: _references
create or replace view _reference_digests as
select
    run_id,
    md5_number_lower(to_json([
        list_sort([concat(each.tool, plain_json(each.arguments)) for each in actions]),
        list_sort(coalesce(outputs, [])), list_sort(coalesce(target, []))])) as digest
from _references;
