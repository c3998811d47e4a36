-- What a tool can do, judged from its name. A tool with an unclear name could do anything.
-- Grain: one row per tool name. Key: tool_name.
-- Needs: _steps where kind in ('tool', 'side_tool') or tools is not null | _references
create or replace view _tool_effects as
with names as (
    -- A server's or a package's name before the tool's own says nothing of what it does.
    select tool_name, words(regexp_replace(tool_name, '^(.*__|.*[./:].*[./:])(.+)', '\2')) as parts
    from (
        select name as tool_name from _steps where kind in ('tool', 'side_tool')
        union select unnest(tools) from _agents
        union select unnest([each.tool for each in actions]) from _references
    )
),

lexicon as (
    select
        word_list('get list search find fetch read lookup look query retrieve view show describe
            check inspect count calculate compute think browse scan verify validate estimate
            preview summarize summarise analyze analyse load compare track peek who whos what') as reading_verbs,
        word_list('info details detail status history stats statistics diff level levels rules
            policy policies terms lookup search list query balance availability quote profile
            summary forecast weather calculator catalog get read view test tests check checks
            checker finder reader report record records metrics logs rate rates price prices
            count fetch offers options statement ledger inventory usage nearby') as reading_nouns
),

families as (
    select
        tool_name,
        list(distinct family) as families,
        bool_or(verb = parts[1]) as leads,
        arg_min(verb, list_position(parts, verb)) as verb
    from (select tool_name, parts, unnest(parts) as part from names)
    join (select distinct family, verb from _verbs) on verb = part
    where verb not in ('give', 'take', 'run', 'make')
    group by tool_name
)

select
    tool_name,
    list_transform(parts, lambda part: stem(part)) as stems,
    case
        when list_has_any(parts, ['and', 'or']) and families is not null then false
        when parts[1] = 'check' and parts[2] in ('in', 'out') then false
        when list_contains(reading_verbs, parts[1]) then true
        when parts[1] = 'open' then parts[2] in ('file', 'document', 'doc', 'page', 'url', 'link')
        -- order_status reads, and set_status does not.
        when leads and parts[1] not in ('order', 'refund', 'invoice', 'file', 'credit', 'email',
            'message', 'log', 'record', 'page', 'issue', 'contact', 'store', 'bill', 'book') then false
        when list_contains(reading_verbs, parts[2]) then true
        else list_contains(reading_nouns, parts[-1])
            and not list_has_any(parts, ['set', 'update', 'create', 'add', 'delete', 'send', 'change'])
    end as only_reads,
    families,
    leads,
    -- A general verb can stand for any other of its family.
    case when verb not in ('update', 'set', 'change', 'modify', 'put', 'patch', 'save', 'apply',
        'submit', 'write', 'mark', 'adjust', 'configure') then stem(verb) end as specific_verb
from names
cross join lexicon
left join families using (tool_name);
