-- Interruptions, compactions and whatever else a log records. A compaction's tokens are what the
-- agent's prompt shrank by.
-- Grain: one row per such event. Key: none.
-- Needs: _stated_incidents | _steps where kind = 'kill'
create or replace view _other_stated_incidents as
with shrinks as (
    select run_id, agent_n, n, previous_n, previous_input - input_tokens as tokens
    from _prompt_growth
    where input_tokens < previous_input
)

select
    stated.run_id, event_id, kind, excerpt(subject, 120) as subject, max(tokens) as tokens
from _stated_incidents as stated
left join shrinks on kind = 'compaction' and shrinks.agent_n = stated.agent_n
    and own_n between previous_n and shrinks.n
where kind not in ('declined', 'provider_error')
group by stated.run_id, own_n, event_id, kind, subject
union all by name
select run_id, event_id, 'interrupted' as kind, 'by ' || excerpt(detail ->> 'by', 60) as subject
from _steps
where kind = 'kill';
