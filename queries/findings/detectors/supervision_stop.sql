-- The pool, the kill switch or the depth limit ended the run. Only the first stop of each kind counts,
-- since later ones are other agents hitting the same limit.
-- Needs: _steps where kind in ('budget_refused', 'depth_refused', 'kill')
create or replace view _supervision_stop as
with stops as (
    select
        n, run_id, event_id, agent_n, kind as step_kind,
        unnest(from_json(detail, '{
            "requested": "bigint", "remaining": "bigint", "by": "varchar", "reason": "varchar",
            "worker": "varchar", "depth": "bigint", "limit": "bigint"
        }'))
    from _steps
    where kind in ('budget_refused', 'depth_refused', 'kill')
    qualify row_number() over (partition by run_id, kind order by n) = 1
)

select
    stops.run_id,
    case step_kind
        when 'budget_refused' then 'budget_exhausted'
        when 'depth_refused' then 'depth_exceeded'
        else 'killed'
    end as kind,
    stops.n,
    agent_n,
    event_id,
    case step_kind when 'budget_refused' then 'pool' when 'kill' then "by" else worker end as subject,
    case step_kind
        when 'budget_refused' then concat(coalesce(agent.name, 'A call'), ' was refused',
            ': ' || thousands(requested) || ' tokens requested',
            ' with ' || thousands(remaining) || ' left', '.')
        when 'depth_refused' then concat(coalesce(agent.name, 'An agent'), ' could not delegate',
            ' to ' || worker, ' at depth ' || stops.depth, ': the limit is ' || "limit", '.')
        else concat('The kill switch was tripped', ' by ' || "by",
            ': ' || rtrim(excerpt(reason, 300), '.'), '.')
    end as evidence,
    'supervision_stop' as ranked_as,
    kind as failure_class
from stops
left join _agents as agent on agent.n = agent_n;
