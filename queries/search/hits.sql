-- The texts of the selected runs that match, without the text itself. One that `repeats` another
-- hit does not count, but a report file asks for $all of them, since it cannot know the search yet.
with hits as materialized (
    select run_id, source, n, nth, original, repeats
    from _texts
    where ($role::varchar is null or $role in (role, part))
        and regexp_matches(text, getvariable('sieve'))
        and run_id in (select run_id from _selected)
        and case when getvariable('sieve') = getvariable('pattern') or is_match(text) then true
            when contains(text, '\') then first_match(layers(text, false)) is not null end
)

select run_id, source, n, nth
from hits
anti join (select run_id, original as repeats from hits where not $all) using (run_id, repeats);
