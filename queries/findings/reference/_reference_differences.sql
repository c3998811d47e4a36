-- How a run's changing calls differ from its reference's.
-- Grain: one row per missing call, extra call and wrong argument. Key: run_id, kind, n, place.
-- Needs: _call_pairs
create or replace view _reference_differences as
with pairs as materialized (
    select
        pair.run_id, expected_id, n,
        coalesce(wanted.tool_name, made.tool_name) as tool_name,
        coalesce(wanted.actor, made.actor) as actor,
        coalesce(wanted.changes, made.changes) as changes,
        coalesce(wanted.is_only_message, made.is_only_message) as is_only_message,
        wanted.arguments as expected_arguments,
        coalesce(wanted.leaves[1].key, made.leaves[1].key, 0) as first_key
    from _call_pairs as pair
    left join _compared_calls as wanted
        on wanted.run_id = pair.run_id and wanted.is_expected and wanted.id = expected_id
    left join _compared_calls as made on made.run_id = pair.run_id and not made.is_expected and made.id = n
),

kinds as (
    select
        pairs.* exclude (first_key),
        case when n is null then 'missing_action' when expected_id is null then 'extra_action'
            else 'wrong_argument' end as kind,
        count(expected_id) over (partition by run_id, tool_name) > 0 as is_listed,
        -- The same record got its expected call too, which may have made this one good.
        count(expected_id + n) over (partition by run_id, tool_name, first_key) > 0 as is_redone,
        n in (select n from _undone_calls) as is_undone,
        not is_listed and changes is null and not is_only_message as is_unknown_extra
    from pairs
),

with_strength as (
    select
        kinds.*, is_graded_by_action, argument, path, expected, actual, coalesce(place, expected_id, 0) as place,
        case
            when kind = 'wrong_argument' and argument is null then null
            when kind = 'missing_action' and run_id in (select run_id from _partly_seen_runs) then null
            -- A grader that checks only some things has no quarrel with a call of another tool.
            when kind = 'extra_action' and is_graded_by_action and not is_listed then null
            when is_undone then case when not state_right then 'slight' end
            when changes and not coalesce(is_minor, false) then 'sure'
            when is_only_message then case when state_right is null then 'remote' end
            -- With several tools of unknown effect to choose from, any choice is a guess.
            when is_unknown_extra and count(distinct tool_name) filter (is_unknown_extra) over (partition by run_id) > 1
                then null
            when is_minor or kind = 'extra_action' then case when not state_right then 'slight' end
            when not state_right or run_id not in (select run_id from _missing_answers) then 'likely'
        end as strength,
        kind = 'extra_action' and (is_redone or coalesce(is_graded_by_action, false)) as may_be_harmless
    from kinds
    left join _wrong_values using (run_id, n, expected_id)
    left join _grader_details using (run_id)
)

select
    run_id, kind, actor, tool_name, n, expected_arguments, argument, path, expected, actual, place,
    changes is null and not is_only_message as is_effect_unknown,
    case
        when strength = 'sure' and not coalesce(may_be_harmless, false) then 'sure_difference'
        when strength = 'remote' then 'remote_difference'
        else 'doubtful_difference'
    end as ranked_as,
    strength <> 'sure' or kind = 'extra_action' and is_graded_by_action is true as only_if_failed
from with_strength
where strength is not null
-- Of the doubtful ones only the best stands, and only for want of a sure one. A reference lists
-- look-ups before the change that they serve, so that is the last. For the same reason the last
-- extra call of an unknown effect is the likeliest change.
qualify strength = 'sure' or row_number() over (partition by run_id order by
    list_position(['sure', 'likely', 'slight', 'remote'], strength), expected_id desc,
    if(changes, n, -n), place) = 1;
