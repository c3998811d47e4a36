"""Why one run failed, and where it parts from runs that passed."""

from collections.abc import Sequence
from itertools import zip_longest

from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.run_ids import OF_RUNS, find_run, rows_by_run
from tracekit._analysis.show.values import closest
from tracekit._sql import Connection, Row, queries, relation_of

_COLUMNS = {
    **dict.fromkeys(("run_id", "architecture", "task"), "varchar"),
    "trial": "bigint",
    **dict.fromkeys(("outcome", "failure_class", "cause", "agent", "subject"), "varchar"),
    **dict.fromkeys(("event_id", "evidence", "reason", "seen", "said"), "varchar"),
    **dict.fromkeys(("path", "other_findings"), "varchar[]"),
    "nearest_run_id": "varchar",
    "parts_at": "bigint",
    **dict.fromkeys(("own_call", "nearest_call"), "varchar"),
    **dict.fromkeys(("has_content", "simulated"), "boolean"),
    **dict.fromkeys(("basis", "argument_path", "expected", "actual"), "varchar"),
    **dict.fromkeys(("expected_event_id", "actual_event_id", "framework"), "varchar"),
    "passing_trials": "bigint",
    "divergences": "struct(seq bigint, kind varchar, subject varchar, event_id varchar, "
    "evidence varchar)[]",
    "notes": "struct(tag varchar, text varchar)[]",
    **dict.fromkeys(("topic", "dataset"), "varchar"),
    "other_event_ids": "varchar[]",
    "model_answers": "struct(name varchar, answer varchar, counted_as varchar, mode varchar, "
    "quote varchar, supported boolean, event_id varchar, reason varchar, repair varchar, "
    "model varchar, is_verdict boolean, is_stale boolean, left_out_chars bigint, parts bigint)[]",
}
_MOST_DIVERGENCES = 5
_OWN_VARIANTS = "_task_variants as (from _own_variants)"


def explain_run(connection: Connection, run: str) -> Answer[None]:
    told = explanations(connection, [find_run(connection, run)])
    rows = relation_of(connection, _COLUMNS, told.values())
    return answer(connection, rows, ids=("run_id", "nearest_run_id"))


def explanations(connection: Connection, run_ids: Sequence[str]) -> dict[str, Row]:
    told = rows_by_run(connection, queries.text("explain/causes"), run_ids)
    agents = rows_by_run(
        connection, f"select run_id, agent_id, parent_agent_id, name from agents {OF_RUNS}", run_ids
    )
    findings = rows_by_run(
        connection,
        # Only the first few are shown, and a run can have many symptoms.
        f"""select run_id, event_id, evidence from findings {OF_RUNS}
        order by kind in ('loop', 'unrecovered_tool_error'), seq""",
        run_ids,
    )
    not_passed = [run_id for run_id, (row,) in told.items() if row["outcome"] != "pass"]
    nearest = {}
    if not_passed:
        _find_own_variants(connection, not_passed)
        query = f"with {_OWN_VARIANTS} from ({queries.text('explain/nearest_pass')})"
        nearest = dict(connection.execute(query, {"runs": not_passed}).fetchall())
    calls = rows_by_run(
        connection, queries.text("explain/run_calls"), [*nearest, *nearest.values()]
    )
    notes = rows_by_run(connection, f"select run_id, tag, text from notes {OF_RUNS}", run_ids)
    said = rows_by_run(connection, f"from answers {OF_RUNS} order by name <> 'why', name", run_ids)
    # A reference says what was right, so a contrast would add nothing.
    unsettled = [
        run_id
        for run_id, (explanation,) in told.items()
        if explanation["outcome"] == "fail" and explanation["basis"] != "reference"
    ]
    divergences = _divergences(connection, unsettled) if unsettled else {}
    result = {}
    for run_id, (explanation,) in told.items():
        others = [
            row
            for row in findings[run_id]
            if not (explanation["evidence"] or "").endswith(row["evidence"] or "")
        ]
        contrast = divergences.get(run_id, [])
        result[run_id] = explanation | {
            "divergences": contrast,
            "passing_trials": contrast[0]["passing_trials"] if contrast else None,
            "notes": notes[run_id],
            "model_answers": said[run_id],
            "path": _path(agents[run_id], explanation["agent_id"]),
            "other_findings": [row["evidence"] for row in others],
            "other_event_ids": [row["event_id"] for row in others],
            "nearest_run_id": nearest.get(run_id),
            **dict.fromkeys(("parts_at", "own_call", "nearest_call", "missed_call")),
        }
        if run_id in nearest:
            result[run_id] |= _first_parting(calls[run_id], calls[nearest[run_id]])
            result[run_id]["missed_call"] = _missed(
                explanation, calls[run_id], calls[nearest[run_id]]
            )
    return result


def _find_own_variants(connection: Connection, run_ids: Sequence[str]) -> None:
    """`_task_variants`, for the tasks of these runs alone."""
    connection.execute(
        f"""create or replace temp table _own_variants as
        with runs as (from main.runs where task in (select task from main.runs {OF_RUNS}))
        from ({queries.model("across_runs/_task_variants").select})""",
        {"runs": list(run_ids)},
    )


def _divergences(connection: Connection, run_ids: Sequence[str]) -> dict[str, list[Row]]:
    """The view's own queries, over these runs and their tasks' passing trials alone."""
    query = f"""
        with {_OWN_VARIANTS},
            _all_trials as ({queries.model("across_runs/_contrasted_runs").select}),
            _contrasted_runs as materialized ({queries.text("explain/contrasted_with")}),
            _contrasted_calls as ({queries.model("across_runs/_contrasted_calls").select}),
            _coding_divergences as ({queries.model("across_runs/_coding_divergences").select})
        from ({queries.model("across_runs/divergences").select})
        where seq <= {_MOST_DIVERGENCES}
        order by seq"""
    return rows_by_run(connection, query, run_ids)


def _first_parting(own: list[Row], nearest: list[Row]) -> Row:
    for place, pair in enumerate(zip_longest(own, nearest), start=1):
        if not all(pair) or pair[0]["signature"] != pair[1]["signature"]:
            own_call, nearest_call = (call and _call_text(call) for call in pair)
            return {"parts_at": place, "own_call": own_call, "nearest_call": nearest_call}
    return {}


def _missed(explanation: Row, own: list[Row], nearest: list[Row]) -> Row | None:
    """For a missing action, the call that only the passing run made."""
    if explanation["cause"] != "missing_action":
        return None
    made = {call["signature"] for call in own if not call["failed"]}
    choices = [
        call
        for call in nearest
        if call["tool_name"] == explanation["subject"]
        and not (call["failed"] or call["signature"] in made)
    ]
    texts = [call["arguments"] for call in choices]
    return choices[closest(explanation["expected_arguments"], texts)] if choices else None


def _call_text(call: Row) -> str:
    text = f"{call['tool_name'] or '?'} {call['arguments'] or ''}".strip()
    return text + (" (failed)" if call["failed"] else "")


def _path(agents: list[Row], agent_id: str | None) -> list[str]:
    by_id = {agent["agent_id"]: agent for agent in agents}
    names = []
    while agent_id in by_id:
        names.append(by_id[agent_id]["name"])
        agent_id = by_id[agent_id]["parent_agent_id"]
    return names[::-1]
