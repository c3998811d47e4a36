-- The first row in the log of any run in `_parsed`, or null. Later queries scan the log from that row
-- on, which skips earlier runs' payloads. Most batches have only new runs, and scan nothing.
set variable _first_held = (
    with known as materialized (
        select distinct run_id from _parsed
        where run_id in (
            select run_id from _cached_run_facts
            union all select run_id from _cached_underived_runs
            union all select run_id from _touched)
    )

    select min(rowid) from _log semi join known using (run_id));
