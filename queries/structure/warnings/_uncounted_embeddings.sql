-- Embeddings that state no usage. Many are made locally, so they do not make a run's cost unknown.
-- Grain: one row per run and model. Key: run_id, kind, subject.
-- Needs: _span_ancestors where kind = 'embedding'
create or replace view _uncounted_embeddings as
select distinct
    run_id,
    'uncounted_embedding' as kind,
    excerpt(model, 200) as subject,
    concat('Embeddings', ' with ' || subject, ' state no usage, so they are in none of the run''s figures.')
        as detail
from _span_ancestors as span
semi join (select n from _span_requests where is_request) using (n)
where span.kind = 'embedding' and n not in (select unnest(span_ns) from _span_calls);
