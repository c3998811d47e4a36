-- Each run's latest answer to the questions as they are worded now.
-- Grain: one row per run and question. Key: run_id, name.
-- Kept: in the store
-- Needs: _notes where kind = 'answer'
create or replace view _given_answers as
with given as (
    select
        run_id, subject as name, note_id,
        unnest(from_json(body, '{
            "question": "varchar", "fingerprint": "varchar", "model": "varchar", "answer": "varchar",
            "quote": "varchar", "event_id": "varchar", "turn": "bigint", "supported": "boolean",
            "reason": "varchar", "repair": "varchar", "better_reply": "varchar", "events": "bigint",
            "left_out": "bigint", "parts": "bigint", "written_at": "timestamptz"
        }'))
    from _notes
    semi join _run_facts using (run_id)
    where kind = 'answer'
)

select
    given.* exclude (question),
    if(not supported and answer not in ('no', 'unclear'), 'unsupported', answer) as counted_as,
    case counted_as when 'yes' then verdict = 'pass' when 'no' then verdict = 'fail' end as passed
from given
join _questions using (name)
where question = digest and note_id > removed_at
qualify row_number() over (partition by run_id, name order by note_id desc) = 1;
