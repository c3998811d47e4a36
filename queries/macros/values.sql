-- Small conversions that the per-run models share. None of them can raise: one odd value in a
-- trace must never fail the batch that holds it.

-- A token count, or null for one that cannot be true. The bound keeps sums inside a bigint.
create or replace temp macro token_count(value) as
    case when value between 0 and 1e12 then value::bigint end;

create or replace temp macro cost_amount(value) as case when value between 0 and 1e9 then value end;

-- Where a native event states what its step spent, as fields for `from_json`.
create or replace temp macro spending_fields() as '
    "tokens": "double", "cost_usd": "double",
    "usage": {"input": "double", "output": "double", "cached_input": "double",
        "cache_write": "double", "reasoning": "double", "cache_write_1h": "double",
        "audio_input": "double", "cached_audio": "double", "audio_output": "double",
        "web_searches": "double"}';

-- A total of the parts that are known.
create or replace temp macro known_sum(one, other) as coalesce(one + other, one, other);

-- A total that is unknown as soon as one of its parts is.
create or replace temp macro strict_sum(value) as
    case when count(value) = count(*) then sum(value) end;

create or replace temp macro seconds_between(started, ended) as
    case when ended >= started then (epoch_us(ended) - epoch_us(started)) / 1e6 end;

-- JSON held in a string becomes that JSON; other text becomes a JSON string.
create or replace temp macro as_json(text) as
    case when json_valid(text) then text::json else to_json(text) end;

-- For the brackets of a pattern. These stand in for \pL, which takes 5 ms to compile at each use.
create or replace temp macro letters() as
    'A-Za-zÀ-ÖØ-öø-\x{1fff}\x{3040}-\x{d7ff}\x{f900}-\x{fdff}\x{ff21}-\x{ffdc}\x{20000}-\x{323af}';
create or replace temp macro small_letters() as 'a-zß-öø-ÿα-ωа-џ';

-- "CRM Worker" and "crm_worker" are one name.
create or replace temp macro name_key(name) as
    regexp_replace(lower(name), '[^0-9' || letters() || ']+', '', 'g');

-- `trim` takes its time even over a text that has nothing to trim.
create or replace temp macro trimmed(text) as case
    when starts_with(text, ' ') or ends_with(text, ' ') or starts_with(text, chr(10)) or ends_with(text, chr(10))
    then trim(text, e' \n') else text end;

-- Trace text cut down to fit in a sentence of evidence.
create or replace temp macro excerpt(text, width) as
    trim(regexp_replace(left(text, width), '\s+', ' ', 'g'))
    || case when length(left(text, width + 1)) > width then '…' else '' end;

create or replace temp macro thousands(number) as format('{:,}', number::bigint);

-- What a grades file may call a trace file: its path or its name, zipped since or not.
create or replace temp macro trace_file_keys(path) as
    list_transform([path, parse_filename(path)], lambda key: regexp_replace(key, '(?i)\.gz$', ''));
