-- How a run's calls differ from its reference and its task's spec. If both give the same kind of
-- difference for a tool, the spec's is kept.
-- Grain: one row per difference. Key: id.
-- Needs: _reference_differences | _spec_differences
create or replace view _differences as
select row_number() over () as id, *
from (
    from _spec_differences
    union all by name
    from _reference_differences anti join _spec_differences using (run_id, kind, tool_name)
);
