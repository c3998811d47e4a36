-- Tool calls that may have changed something. `families` is null for one that could do anything.
-- Grain: one row per such call that did not fail. Key: n.
-- Needs: tool_calls
create or replace view _possible_changes as
select
    run_id, _n as n, _agent_n as agent_n, stems, specific_verb, arguments, result,
    case
        when only_reads or families is null then null
        -- A call that names a payment moves money too, and one that switches a thing off ends it.
        else families
            || if(regexp_matches(concat(tool_name, left(arguments, 5000)), '(?i)payment|amount|price|card|cost|invoice'), ['money'], [])
            || if(regexp_matches(left(arguments, 5000), '(?i)inactive|disabled|closed|ended|false'), ['removal'], [])
    end as families
from tool_calls
left join _tool_effects using (tool_name)
where not failed and case
    when only_reads then asks_to_write(arguments)
    -- Asked little, and answering with several facts and no acknowledgement, it was a look-up.
    when families is null and len(stems) > 1 and strlen(result) < 100000 then not coalesce(
        len(json_keys(arguments)) <= 2 and len(json_keys(result)) > 1
        and not regexp_matches(tool_name,
            '(?i)trigger|exec|invoke|call|run|process|handle|command|request|action|perform|manage')
        and not regexp_matches(result, '"[A-Z]+-?\d+"')
        and not regexp_matches(result,
            '(?i)[a-z]{2}[a-df-z]ed\b|[a-z]ing"|true|done|sent|\bok\b|succe|status|state\b|confirm|receipt|'
            'ref|id"|new|now|before|previous|old|job|eta|\\"'), false)
    else true
end;
