-- Whether a JSON value meets one condition of a task spec.

-- 62 equals 62.0 and "62". Decimals keep long ids apart, and doubles tiny fractions.
create or replace temp macro same_number(a, b) as
    try_cast(a as double) = try_cast(b as double)
    and try_cast(a as decimal(38, 0)) is not distinct from try_cast(b as decimal(38, 0));

create or replace temp macro meets(actual, test, wanted) as coalesce(
    case test
        when 'equals' then
            case when json_type(wanted) in ('BIGINT', 'UBIGINT', 'DOUBLE')
                then same_number(actual ->> '$', wanted ->> '$')
                else json_type(actual) = json_type(wanted) and (actual ->> '$') = (wanted ->> '$')
            end
        when 'contains' then contains(actual ->> '$', wanted ->> '$')
        when 'not_contains' then not contains(coalesce(actual ->> '$', ''), wanted ->> '$')
        when 'matches' then try(regexp_matches(actual ->> '$', wanted ->> '$'))
        when 'has_size' then (wanted ->> '$') = case json_type(actual)
            when 'ARRAY' then json_array_length(actual)
            when 'OBJECT' then len(json_keys(actual))
        end::varchar
    end, false);
