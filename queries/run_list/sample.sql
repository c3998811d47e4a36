-- Up to $most runs of `_listed` for a file to embed: the $examples, then failures, then the rest.
-- Groups and causes take turns, so that a rare one is not crowded out.
select run_id
from _listed
order by
    not list_contains($examples::varchar[], run_id),
    severity,
    row_number() over (partition by group_key, outcome, cause, finding, audit order by run_id),
    run_id
limit $most;
