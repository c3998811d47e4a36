-- How a search reads a text. The variables come from `_analysis/search.py`:
-- `pattern` decides, and `sieve` cheaply passes every text that could match once it is unescaped.

-- One layer of JSON escapes undone, wherever they stand in a text. Quoting the text doubles each
-- backslash; those that begin an escape are made single again, and the JSON parser does the rest.
create or replace temp macro unescaped(text) as
    case when contains(text, '\') then coalesce(try(regexp_replace(
        to_json(text)::varchar,
        '\\\\(?:\\([\\"])|([bfnrt/]|u(?i:[0-9a-ce-f][0-9a-f]{3}|d[0-7][0-9a-f]{2}))'
            || '|(u(?i:d[89ab][0-9a-f]{2}))\\(\\u(?i:d[c-f][0-9a-f]{2})))',
        '\\\1\2\3\4', 'g'
    ) ->> '$'), text) else text end;

create or replace temp macro is_match(text) as regexp_matches(text, getvariable('pattern'));

-- A text with none to three layers undone, in the order in which they are tried for a quote. JSON
-- reads better without its escapes, but other text may hold a backslash for its own sake.
create or replace temp macro layers(text, is_json) as list_select(
    list_reduce([1, 2, 3], lambda so_far, _: so_far || [unescaped(so_far[-1])], [text]),
    if(is_json, [2, 1, 3, 4], [1, 2, 3, 4]));

create or replace temp macro first_match(texts) as list_filter(texts, lambda text: is_match(text))[1];
