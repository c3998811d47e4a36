-- What each run says about itself at its start.
-- Grain: one row per run. Key: run_id.
create or replace view _run_setups as
with starts as (
    select
        run_id,
        arg_min(input, n) as prompt,
        unnest(from_json(arg_min(detail, n), '{
            "architecture": "varchar", "task": "varchar", "trial": "bigint", "labels": "json",
            "model": "varchar", "framework": "varchar",
            "limits": {"pool_tokens": "double", "max_depth": "bigint"}
        }'))
    from _steps
    where kind = 'run'
    group by run_id
),

first_agents as (
    select run_id, arg_min(input, n) as prompt, arg_min(model, n) as model
    from _agents
    where parent_agent_n is null
    group by run_id
)

select
    run_id,
    nullif(architecture, '') as architecture,
    nullif(task, '') as task,
    trial,
    case when starts_with(labels, '{') then labels else '{}' end as labels,
    token_count(limits.pool_tokens) as pool_tokens,
    limits.max_depth as max_depth,
    coalesce(starts.prompt, first_agents.prompt) as prompt,
    first_agents.model,
    starts.model as stated_model,
    framework
from _run_extents
left join starts using (run_id)
left join first_agents using (run_id);
