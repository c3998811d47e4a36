-- Tool arguments, as far as the search for a cause needs them.

-- Text that someone composed, which no two runs word alike, as against an id or a choice.
-- An address or a title has no word in lower case, and some scripts put no spaces between words.
create or replace temp macro is_prose(text) as regexp_matches(left(text, 400), '[A-Za-zÀ-\x{1fff}\x{3040}-\x{d7ff}]{6}[，。！？]')
    or regexp_matches(left(text, 400), '^\s*(\S+\s+){5}\S') and regexp_matches(left(text, 400), '\s[\p{Ll}\p{Lo}]');

-- Arguments that are nothing but sentences name no record. A name of three words is no sentence.
create or replace temp macro is_message(arguments) as list_bool_and([
    is_prose(value) or regexp_matches(left(value, 400), '\S\s+\p{Ll}+(\s+\p{Ll}|[.!?]$)') or value = ''
    for value in json_extract_string(arguments, '$.*')]) is true;

-- Whether the arguments of a general tool, for SQL or HTTP, ask for a change.
create or replace temp macro asks_to_write(arguments) as regexp_matches(left(arguments, 2000),
    '(?i)"\s*(insert into|update \S+ set|delete from|drop table)|"method":\s*"(post|put|patch|delete)"');

-- 62, 62.0 and "62" are one value.
create or replace temp macro plain_value(text) as regexp_replace(text, '^(-?\d+)\.0+$', '\1');

-- The same for a whole JSON value, whatever the order of its keys.
create or replace temp macro plain_json(value) as regexp_replace(json_normalize(value), '\.0\b|"', '', 'g');

-- `$.items[1].size` as a person would write it.
create or replace temp macro path_text(path) as regexp_replace(path, '^\$\.?', '');

-- The argument that a path starts with: `items` for `$.items[1].size`.
create or replace temp macro top_argument(path) as
    trim(regexp_extract(path, '^\$\.("(?:[^"\\]|\\.)*"|[^.\[]+)', 1), '"');

-- Text as whole ids, words and numbers between single spaces, so that one is not found inside another.
create or replace temp macro tokens(text) as regexp_replace(' ' || lower(text) || ' ',
    '(\.0+|[.-]+)?(\\n|[[:space:]!-,/:-@\[-^`{-~€£“”’])+', ' ', 'g');
