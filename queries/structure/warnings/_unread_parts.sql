-- Parts of a run's source that its reader did not understand. Where tool calls may be among them,
-- what the run did is unknown, and the detectors that read text stay quiet.
-- Grain: one row per run and part. Key: run_id, kind, subject.
-- Needs: _steps where kind = 'warning'
create or replace view _unread_parts as
select
    run_id,
    'unread_part' as kind,
    detail ->> 'subject' as subject,
    coalesce((detail ->> 'actions') = 'true', false) as _hides_actions,
    if(subject = 'the agent''s steps, which are in no log of a known format',
        'There is no transcript in a known format, so the calls are unknown.',
        concat('Not understood: ', excerpt(subject, 200), '.',
            if(_hides_actions, ' Tool calls may be missing, so the detectors that read text are quiet.', '')))
        as detail
from _steps
where kind = 'warning';
