-- A review holds for the wording that it answered. A detector has no wording, so its reviews stay.
-- Grain: one row per name and run that was drawn for review. Key: run_id, name.
-- Needs: _notes where kind = 'review'
create or replace view reviews as
select
    run_id,
    subject as name,
    arg_max(body ->> 'answer', note_id) filter ((body ->> 'question') is not distinct from digest)
        as answer
from _notes
semi join _run_facts using (run_id)
left join _questions on _questions.name = subject
where kind = 'review' and note_id > coalesce(removed_at, 0)
group by run_id, subject;

comment on view reviews is 'The runs that `tracekit review` has drawn, with a person''s answers. One row per run and question or detector.';
comment on column reviews.run_id is 'Run that was drawn.';
comment on column reviews.name is 'The question or the detector.';
comment on column reviews.answer is 'The person''s latest answer; null while the run awaits review.';
