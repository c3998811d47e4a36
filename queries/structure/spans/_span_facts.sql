-- What each span says by itself, read against the table in conventions.toml.
-- Log records join their span, whichever came first.
-- Grain: one row per span, and one per log record whose span is not there. Key: n.
-- Needs: _links where event_type in ('span', 'log')
-- Then: spans.facts.read
create or replace view _span_facts as
select
    n, run_id,
    if(event_type = 'log' and parent_type = 'span', parent_n, n) as owner_n,
    event_type = 'span' as is_span,
    parent_n is null as is_top,
    batch_row
from _links
join (select n, run_id from _events) using (n)
where event_type in ('span', 'log')
order by owner_n, is_span desc, n;
