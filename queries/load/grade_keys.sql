-- The runs that each unmatched grade could refer to, by task and trial or by an id's prefix. If some of
-- them are in the grades file's folder, only those count.
with waiting as materialized (
    select
        source, run_id as key, max(note_id) as note_id,
        arg_max(from_json(body -> 'key', '{"task": "varchar", "trial": "bigint",
            "architecture": "varchar", "model": "varchar", "dataset": "varchar"}'), note_id) as named
    from _notes
    where kind = 'grade' and run_id is not null and run_id not in (select run_id from _cached_runs)
        and note_id not in (select note_id from _cached_run_notes)
    group by source, run_id
),

candidates as (
    select waiting.source, key, note_id, run.run_id, run.source as trace_file
    from waiting
    join _cached_runs as run on run.task = named.task and run.trial = named.trial
    where (named.architecture is null or named.architecture = run.architecture)
        and (named.model is null or named.model = run.model)
        and (named.dataset is null or named.dataset = run.dataset)
    union all
    select waiting.source, key, note_id, run.run_id, run.source
    from waiting
    join _cached_runs as run on lower(left(run.run_id, 4)) = lower(left(key, 4))
    where named is null and length(key) >= 4
        and (starts_with(run.run_id, key) or starts_with(run.run_id, lower(key)))
        -- `run-1` is a run yet to come, not short for `run-10`. Only a random id has a short form.
        and regexp_matches(run.run_id, '(?i)[0-9a-f]{12}|[0-9a-f]{8}-[0-9a-f]{4}-')
        and regexp_matches(key, '(?i)[0-9a-f]{4}(-[0-9a-f]*)*$')
),

nearest as (
    select *, starts_with(trace_file, left(source, -length(parse_filename(source)))) as is_near
    from candidates
    qualify is_near or not bool_or(is_near) over (partition by source, key)
)

select source, key, note_id, min(run_id, 2) as run_ids, count(*) as runs
from nearest
group by source, key, note_id
order by note_id;
