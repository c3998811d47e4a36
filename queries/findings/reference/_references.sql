-- What a correct run should do, according to the run's own log.
-- Grain: one row per run that has a reference. Key: run_id.
-- Needs: _steps where kind = 'reference'
create or replace view _references as
select
    run_id,
    unnest(from_json(arg_max(detail, n), '{
        "actions": [{"tool": "varchar", "arguments": "json", "compare": ["varchar"], "by": "varchar",
            "changes": "boolean"}],
        "outputs": ["varchar"], "target": ["varchar"], "basis": ["varchar"],
        "changing_tools": ["varchar"], "lookup_tools": ["varchar"]
    }'))
from _steps
where kind = 'reference'
group by run_id;
