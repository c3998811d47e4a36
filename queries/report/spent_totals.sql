-- What each group of pieces adds up to, and a last row over all of them. A run that spans groups
-- counts in each. `cost_usd` is unknown as soon as a part is; `priced_cost_usd` is the known part.
select
    group_key,
    grouping(group_key) = 1 as is_total,
    count(distinct run_id) as runs,
    sum(llm_calls)::bigint as llm_calls,
    sum(input_tokens)::bigint as input_tokens,
    sum(cached_input_tokens)::bigint as cached_input_tokens,
    sum(output_tokens)::bigint as output_tokens,
    case when not bool_or(unpriced) then sum(exact_cost_usd)::double end as cost_usd,
    sum(exact_cost_usd)::double as priced_cost_usd,
    count(distinct run_id) filter (unpriced) as unpriced_runs,
    coalesce(list_sort(list(distinct model) filter (unpriced and model is not null)), [])
        as unpriced_models,
    count(distinct run_id) filter (uncounted) as runs_without_tokens,
    count(*) filter (whole and llm_calls > 1) as unsplit_runs,
    bool_or(simulated) as simulated
from (select *, try_cast(cost_usd as decimal(30, 15)) as exact_cost_usd from _keyed_pieces)
group by rollup (group_key)
having count(*) > 0;
