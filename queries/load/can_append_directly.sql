-- Whether `_parsed` can be appended to the log unchanged: each event names its run, none starts a
-- reading, and no key is already in use. A hash collision only means that the slower path is taken.
select
    not bool_or(run_id is null or event_type = 'run_start' and event_id = '0')
    and count(distinct hash(run_id, event_id)) = count(*)
    and not exists (
        from _log semi join _parsed using (run_id, event_id)
        where _log.rowid >= getvariable('_first_held'))
from _parsed
where problem is null;
