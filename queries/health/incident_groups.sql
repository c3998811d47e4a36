-- Like incidents in each group of the selected runs, in the order in which to fix them.
-- A group's `weight` adds up the shares of all runs, dollars and active time that it touches. Its
-- first run does not count, or in a small store every accident would outweigh a large bill.
-- A cache miss does a run no harm, so only its dollars count, and not even those where the
-- prompts are too short for a cache to take.
with totals as (
    select count(*) as runs, sum(tokens) as tokens, sum(active_s) as seconds from _selected
),

sizes as (select group_key, count(*) as size from _selected group by group_key),

like_incidents as (
    select
        group_key, kind, subject,
        count(*) as events,
        count(distinct run_id) as runs,
        sum(incidents.tokens)::bigint as tokens,
        sum(incidents.cost_usd::decimal(30, 15))::double as cost_usd,
        sum(seconds::decimal(30, 6))::double as seconds,
        count(incidents.tokens) filter (incidents.cost_usd is null and kind <> 'compaction')
            as unpriced_events,
        unnest(arg_max({run_id: run_id, event_id: event_id}, (
            coalesce(incidents.cost_usd, 0), coalesce(seconds, 0), run_id, event_id)))
    from incidents
    join _selected using (run_id)
    group by group_key, kind, subject
)

select
    own.*,
    own.runs / size as share,
    if(kind = 'cache_miss', 0, (own.runs - 1) / totals.runs)
        + coalesce(
            if(kind = 'cache_miss' and own.tokens < 1024 * events, 0, null),
            own.cost_usd / nullif($cost_usd::double, 0),
            if(kind = 'compaction', 0, own.tokens / nullif(totals.tokens, 0)), 0)
        + coalesce(own.seconds / nullif(totals.seconds, 0), 0) as weight
from like_incidents as own
join sizes using (group_key)
cross join totals;
