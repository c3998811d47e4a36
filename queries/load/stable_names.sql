-- A run whose id is a hash of its content keeps its first id as it grows. It is recognised by its
-- stable id, by the hash of the stored content or, if one copy is partial, by its opening.
create or replace temp table _renamed as
with offered as materialized (
    select run_id, rowid as place, metadata, source, payload
    from _parsed
    where event_type = 'run_start' and contains(metadata, '"lasting_id":')
),

known as materialized (
    select run_id, place, unnest(from_json(metadata -> 'reading', '{
        "lasting_id": "varchar", "content_id": "varchar", "opening_id": "varchar",
        "is_partial": "boolean"}'))
    from (
        select run_id, place, metadata from offered
        union all
        select run_id, -1, metadata
        from _log
        where exists (from offered) and event_type = 'run_start'
            and contains(metadata, '"lasting_id":')
    )
),

-- A file that was taken for one plain chat, before its own format had a reader.
reread as (
    select new.run_id, old.run_id as first_name
    from (
        select source, any_value(run_id) as run_id, any_value(payload) as payload, any_value(metadata) as metadata
        from _log
        where event_type = 'run_start' and source in (select source from offered where source <> '-')
        group by source
        having count(*) = 1
    ) as old
    join (from offered qualify count(*) over (partition by source) = 1) as new using (source)
    where (old.metadata ->> '$.reading.format') = 'chat' and (new.metadata ->> '$.reading.format') <> 'chat'
        and contains(old.payload ->> 'task_prompt', new.payload ->> 'task_prompt')
),

links as (
    select new.run_id, old.run_id as first_name, old.place, 1 as doubt
    from known as new join known as old using (lasting_id)
    where new.place >= 0
    union all
    select new.run_id, old.run_id, old.place, 0
    from known as new join known as old on new.run_id = coalesce(old.content_id, old.run_id)
    where new.place >= 0 and old.place < 0
    union all
    select new.run_id, old.run_id, old.place, 2
    from known as new join (from known where is_partial) as old using (opening_id)
    where new.place >= 0
    union all
    select new.run_id, old.run_id, old.place, 2
    from (from known where is_partial) as new join known as old using (opening_id)
    where new.place >= 0
    union all
    select run_id, first_name, -1, 3 from reread
)

select run_id, arg_min(first_name, (place, doubt, first_name)) as kept_name
from links
group by run_id
having run_id <> kept_name;

update _parsed
set run_id = kept_name, metadata = json_merge_patch(metadata, case
    when event_type = 'run_start'
        then json_object('run_id', kept_name, 'reading', json_object('content_id', _renamed.run_id))
    else json_object('run_id', kept_name) end)
from _renamed
where _parsed.run_id = _renamed.run_id;
