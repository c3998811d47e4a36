-- The tool calls of the runs in $runs, in order, each with its digest.
with signatures as (
    select run_id, generate_subscripts(calls, 1) as seq, unnest(calls) as signature
    from _call_signatures
    where run_id in (select unnest($runs::varchar[]))
)

select run_id, seq, signature, tool_name, left(arguments, 2000) as arguments, failed, event_id
from tool_calls
join signatures using (run_id, seq)
where run_id in (select unnest($runs::varchar[]))
order by run_id, seq;
