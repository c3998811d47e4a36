-- The spread over each group's runs of what `--against` compares, with its highest run.
with measured as (
    select group_key, run_id, unnest([
        {kind: 'cost', value: cost_usd},
        {kind: 'tokens', value: tokens::double},
        {kind: 'active_time', value: active_s},
        {kind: 'duration', value: duration_s},
        {kind: 'incidents', value: if(llm_calls is null, null, coalesce(incidents, 0))::double}
    ], recursive := true)
    from (select group_key, run_id, cost_usd, tokens, active_s, duration_s, llm_calls from _selected)
    left join (select run_id, count(*) as incidents from incidents group by run_id) using (run_id)
)

select
    group_key, kind,
    count(value) as runs,
    count(*) as size,
    avg(value) as mean,
    var_samp(value) as variance,
    arg_max(run_id, (value, run_id)) filter (value is not null) as run_id
from measured
group by group_key, kind;
