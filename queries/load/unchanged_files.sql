-- Those of the files in $sources that depend on no other, and still have their $fingerprints.
with offered as (
    select
        unnest(from_json($sources, '["varchar"]')) as source,
        unnest(from_json($fingerprints, '["varchar"]')) as fingerprint
)

select to_json(list(source)), sum(events), to_json(flatten(list(run_ids)))
from _files
semi join offered using (source, fingerprint)
where neighbours is null and home is null and source not in (select home from _files where home is not null);
