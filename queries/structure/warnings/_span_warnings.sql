-- Problems in single spans: unknown keys that look like usage, a total that is not the sum of its
-- parts, and spans that could not be read.
-- Grain: one row per run, kind and subject. Key: run_id, kind, subject.
-- Needs: _span_facts where len(remarks) > 0
create or replace view _span_warnings as
select
    run_id, kind, excerpt(subject, 200) as subject,
    arg_min(detail, n) || if(count(*) > 1, ' ' || thousands(count(*)) || ' spans are like this.', '')
        as detail
from (select n, unnest(remarks, recursive := true) from _span_facts)
join (select n, run_id from _events) using (n)
group by run_id, kind, excerpt(subject, 200);
