-- Each group of the selected runs, and a last row over all of them. A run counts whole.
with spent as (
    select run_id, sum(cost_usd) as priced_usd, bool_or(unpriced) as unpriced
    from _spent_pieces
    group by run_id
),

troubled as (select run_id, count(*) as incidents from incidents group by run_id)

select
    group_key,
    grouping(group_key) = 1 as is_total,
    count(*) as runs,
    count(incidents) as runs_with_incidents,
    coalesce(sum(incidents), 0)::bigint as incidents,
    sum(priced_usd::decimal(30, 15))::double as cost_usd,
    count(*) filter (unpriced) as unpriced_runs,
    sum(active_s) as active_s,
    count(*) filter (active_s is null) as untimed_runs,
    count(*) filter (outcome = 'fail') as failed,
    bool_or(simulated) as simulated
from _selected
left join spent using (run_id)
left join troubled using (run_id)
group by rollup (group_key);
