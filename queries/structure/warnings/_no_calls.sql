-- Traces that have GenAI attributes, but no span that was recognised as a model call.
-- Grain: one row per run. Key: run_id.
-- Needs: _span_facts
create or replace view _no_calls as
select
    run_id,
    'no_model_call' as kind,
    excerpt(arg_min(coalesce(nullif(scope, ''), span_name, ''), n), 200) as subject,
    'The spans have GenAI attributes, but none is a model call that tracekit knows. '
        || 'Trace the model''s client too, or give its spans gen_ai.operation.name = "chat".' as detail
from _span_ancestors
where is_gen_ai and party is null and run_id not in (select run_id from _span_calls)
group by run_id;
