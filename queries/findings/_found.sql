-- The detectors' rows, with ids that stay valid outside this batch, so that they can be stored.
-- Grain: one row per finding. Key: run_id, place.
-- Kept: in the store
-- Needs: _detected
create or replace view _found as
select
    found.* exclude (n, agent_n, place, tried_as_expected, is_outside_fault),
    agent.name as agent,
    agent.agent_id,
    row_number() over (partition by found.run_id order by found.n, found.place, found.kind,
        found.subject, found.evidence) as place
from _ranked_findings as found
left join _agents as agent on agent.n = found.agent_n;
