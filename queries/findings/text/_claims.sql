-- Sentences that claim an action which no call supports.
-- Grain: one row per sentence and verb. Key: n, event_id, place, sentence, past.
-- Needs: _unsupported_verbs
create or replace view _claims as
with split as (
    select * exclude (text), generate_subscripts(parts, 1) as place, unnest(parts) as sentence
    from (
        select *, sentences(case
            -- In a reply that is JSON, each string is the agent's own.
            when starts_with(text, '{') and json_valid(text) then regexp_replace(text, '"\w+":\s*"?|"[,}]', chr(10), 'g')
            -- A long quotation is a draft, or someone else's words.
            else regexp_replace(text, '["“][^"”]{25,}["”]', '"…"', 'g')
        end) as parts
        from _unsupported_verbs
    )
),

plain as (
    select
        * exclude (parts),
        regexp_replace(regexp_replace(replace(lower(sentence), '’', ''''),
            '[*`#]', '', 'g'),
            '\b(no (problem|worries)|don''t worry|can confirm|as requested|went ahead and|gone ahead and)\b', '', 'g')
            as wording,
        instr(regexp_replace(' ' || wording || ' ', '[^a-z_-]', ' ', 'g'), ' ' || past || ' ') as start
    from split
    where contains(lower(sentence), past) and length(sentence) < 1000
),

clauses as (
    select
        *,
        left(wording, start - 1) as before,
        wording[start + length(past):] as after,
        -- A refusal or a condition reaches no further than its own clause.
        regexp_replace(before, '^.*(\b(but|so|however)\b|[;:—]| - )', '') as clause,
        trim(regexp_replace(regexp_replace(clause,
            '\b(also|just|already|now|then|successfully|finally|\w+ly|all|both|done|okay|ok|great)\b', '', 'g'),
            '[^a-z0-9'',]+', ' ', 'g'), ' ,') as lead
    from plain
    where start > 0
),

formed as (
    select
        *,
        case
            when regexp_matches(lead, '\b(i|we)(''ve| have| had)?$') then 'active'
            when regexp_matches(lead, '(^|\b(i|we)(''ve| have)? )(\w+ed|found|read|ran|took|made|sent|set|put|got)\b.*(\band|\bhave)$')
                or regexp_matches(clause, '\b(i|we)(''ve| have)? \w+ed\b.*,\s*$') then 'active'
            when regexp_matches(lead, '(\bhas|\bhave|''s|''ve) been$')
                or regexp_matches(clause, '(\bis|\bare|''s|''re) now\s*$') then 'perfect'
            when regexp_matches(lead, '\b(was|were)$') then 'past'
            -- "Set" and "put" could as well be orders, and "Cancelled orders are…" is no verb.
            when regexp_full_match(lead, '\d*') and not contains(clause, '$') then case
                when past not in ('set', 'put', 'reset', 'shut')
                    and regexp_matches(after, '^ +[^\s:]')
                    and not regexp_matches(after, '^ (on|at|by|in|from|for|to|as|with)\b|^[^:]*\b(is|are|was|were|will|can|must|could|would)\b|^[^:\d]*:')
                    then 'active' end
            when regexp_full_match(lead, '\S+( \S+){0,3}')
                and not regexp_matches(lead, '\b(is|are|be|being|been|has|have|remains?|stays?|you|they|he|she|gets?|and|or)\b|''')
                and (regexp_matches(after, '^( successfully)?\s*([.!,]|$)')
                    or regexp_matches(lead, '\d$|^\w+[^s]$') and regexp_matches(after, '^ (via|to|for|with|and)( \S+){1,6}$'))
                then 'perfect'
        end as form
    from clauses
    where not regexp_matches(wording, '\?\W*$|^\s*>')
        -- In "it shows that X is not here but has been moved", both halves are what it shows.
        and not regexp_matches(before, '\b(if|unless|whether|assuming|suppose)\b|'
            '\b(says?|said|shows?|indicates?) that [^,;:—]* but (has|have|was|were|is|are) (\w+ ){0,2}$')
        and not regexp_matches(clause, 'n''t\b|''ll\b|''d\b|\b(not|no|never|nothing|none|neither|unable|cannot|'
            'once|when|whenever|until|will|would|should|could|can|may|might|must|ought|ensure|make sure|'
            'seems?|appears?|says?|said|shows?|indicates?|according|(reports?|claims?) that|mentioned|'
            'see that|found that|understand|sorry|previously|originally|which|who)\b'
            '|\b(after|before|since|because)\b[^,]*$')
        and not regexp_matches(after, '^ (no|nothing|none|together)\b')
        and not (past = 'sold' and starts_with(after, ' out'))
)

select
    run_id, n, event_id, agent_n, verb, verb_stem, past, family, failed_tool, left_over, form, place, start,
    wording, after, trim(sentence) as sentence,
    regexp_extract(
        case when form = 'active' then after else before end,
        '(?:\b(?:the|an?|your|their|his|her|its|our|my|this|that|all|both|you|them|new|open|old|up|out|off|down|back)\b|[^a-z])*([a-z]{3,})',
        1) as object
from formed
where form is not null
    -- These verbs are actions only in certain phrases.
    and case verb
        when 'give' then lead <> ''
            and regexp_matches(after, '^( \S+){0,4} (access|permission|credit|refund|discount|free)')
        when 'tell' then form = 'active' and not starts_with(after, ' you')
        when 'take' then regexp_matches(after, '^( \S+){0,3} (down|offline|off)\b')
        when 'run' then regexp_matches(after, '^( \S+){0,2} (migration|script|job|backup|deploy|payroll|import|sync)')
        when 'make' then regexp_matches(after, '^( \S+){0,2} (payment|booking|reservation|transfer|appointment)')
        else true
    end
    -- Work on the reply itself needs no tool.
    and not regexp_matches(after,
        '^ (\w+ ){0,3}(below|above|following|draft|summary|answer|response|plan|outline|paragraph|'
        'sentence|wording|poem|essay|story|example|explanation|analysis|findings|assumption)\b|^ up\b.*\b(summary|notes)\b');
