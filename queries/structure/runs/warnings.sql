-- The rows of all models in warnings/.
-- Grain: one row per run, kind and subject. Key: run_id, kind, subject.
-- Joins: structure/warnings
create or replace view warnings as
select null::varchar as run_id, null::varchar as kind, null::varchar as subject,
    null::varchar as detail
where false;

comment on view warnings is 'Reasons to doubt a run''s figures: parts that were not read, totals that differ, models without a price. One row per run and warning.';
comment on column warnings.run_id is 'Run that it is about.';
comment on column warnings.kind is 'Which check raised it, such as unread_part.';
comment on column warnings.subject is 'The part, key, figure or model concerned.';
comment on column warnings.detail is 'What was seen, in a sentence or two.';
