-- The last question under each name. One that was removed has no text, and what was noted under
-- its name before `removed_at` no longer counts.
-- Grain: one row per name. Key: name.
-- Needs: _notes where kind = 'question'
create or replace view _questions as
select
    subject as name,
    unnest(from_json(arg_max(body, note_id), '{
        "text": "varchar", "choices": ["varchar"], "with_verdict": "boolean", "verdict": "varchar",
        "digest": "varchar"
    }')),
    coalesce(max(note_id) filter ((body ->> 'text') is null), 0) as removed_at
from _notes
where kind = 'question'
group by subject;
