-- What parse.sql calls.

-- A data frame writes the id 1 as 1.0, and a missing id as NaN.
create or replace temp macro _id(id, text, path) as
    case
        when id = '' then null
        when (ends_with(id, '.0') or id = 'NaN') and json_type(text, path) = 'DOUBLE'
            then nullif(regexp_replace(id, '\.0$', ''), 'NaN')
        else id
    end;

create or replace temp macro _is_nested(id, text, path) as
    case when starts_with(id, '{') or starts_with(id, '[')
        then json_type(text, path) <> 'VARCHAR' else false end;

-- Seconds, milliseconds, microseconds or nanoseconds: between 1973 and 2286 the size tells which.
create or replace temp macro _from_epoch(value) as
    case
        when value < 0 then null
        when value < 1e10 then make_timestamptz((value * 1000000)::bigint)
        when value between 1e11 and 1e13 then make_timestamptz((value * 1000)::bigint)
        when value between 1e14 and 1e16 then make_timestamptz(value::bigint)
        when value between 1e17 and 1e19 then make_timestamptz((value::hugeint // 1000)::bigint)
    end;

-- Only spellings that cannot be read two ways: the year first, or the month by name.
create or replace temp macro _instant(text) as
    case
        when text[5] in ('-', '/') then coalesce(
            try_cast(text as timestamptz),
            try_cast(regexp_replace(replace(upper(text), ',', '.'), ' +([+-]\d\d|Z$)', '\1')
                as timestamptz))
        else coalesce(
            _from_epoch(try_cast(text as decimal(29, 9))),
            try_cast(regexp_extract(text, '^\s+(\d{4}-.*)', 1) as timestamptz),
            try_strptime(replace(replace(upper(text), 'GMT', '+00'), 'Z', '+00'), [
                '%Y%m%dT%H%M%S%z', '%Y%m%dT%H%M%S.%f%z', '%Y%m%dT%H%M%S', '%Y%m%d%H%M%S',
                '%a, %d %b %Y %H:%M:%S %z', '%d %b %Y %H:%M:%S', '%d %B %Y %H:%M:%S',
                '%b %d, %Y %H:%M:%S', '%B %d, %Y %H:%M:%S', '%a %b %d %H:%M:%S %Y']))
    end;
