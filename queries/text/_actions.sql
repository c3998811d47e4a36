-- Tool calls that may have changed something. `families` is null for one that could do anything.
-- Grain: one row per such call that did not fail.
create or replace view _actions as
select
    run_id, _n as n, _agent_n as agent_n, stems, specific_verb, arguments, result,
    case
        when only_reads or families is null then null
        -- A call that names a payment moves money too, and one that switches a thing off ends it.
        else families
            || if(regexp_matches(left(arguments, 5000), '(?i)payment|amount|price|card|cost'), ['money'], [])
            || if(regexp_matches(left(arguments, 5000), '(?i)inactive|disabled|closed|ended|false'), ['removal'], [])
    end as families
from tool_calls
left join _tool_effects using (tool_name)
where not failed and case
    when only_reads then regexp_matches(left(arguments, 2000),
        '(?i)"\s*(insert into|update \S+ set|delete from|drop table)|"method":\s*"(post|put|patch|delete)"')
    else true
end;
