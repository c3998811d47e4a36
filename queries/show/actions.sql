-- What each call of the runs in $runs did, by lane of the strip that opens a coding run. Beside a
-- call's main action, only its edits and tests count.
select
    run_id, call_seq, event_id,
    case
        when kind in ('read', 'search') then 'read'
        when kind in ('edit', 'create', 'delete') then 'edit'
        when kind in ('test', 'run') then kind
        else 'other'
    end as lane,
    arg_min(concat_ws(' ', kind || ':', coalesce(command, array_to_string(paths[:3], ', '))), seq) as gist,
    coalesce(bool_or(failed), false) as failed
from actions
where run_id in (select unnest($runs::varchar[])) and (is_main or kind in ('edit', 'create', 'test'))
group by all
order by run_id, call_seq, lane;
