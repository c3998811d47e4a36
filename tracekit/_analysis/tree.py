"""A run's agents and calls as a tree."""

from collections.abc import Sequence
from operator import itemgetter

from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.ordering import grouped
from tracekit._analysis.run_ids import facts, find_run, rows_by_run
from tracekit._sql import Connection, Row, dicts, queries

_COLUMNS = {
    "run_id": "varchar",
    "depth": "bigint",
    **dict.fromkeys(("kind", "name", "status", "event_id"), "varchar"),
    **dict.fromkeys(("llm_calls", "tool_calls", "tokens", "subtree_tokens"), "bigint"),
    **dict.fromkeys(("start_s", "duration_s"), "double"),
    "findings": "varchar[]",
}


def run_tree(connection: Connection, run: str, events: bool) -> Answer[Row]:
    """The steps, or all events, in drawing order. The details are the run's row."""
    run_id = find_run(connection, run)
    if events:
        rows = dicts(connection.execute(queries.text("tree/events"), {"run": run_id}))
    else:
        rows = rows_by_run(connection, queries.text("tree/steps"), [run_id])[run_id]
    return answer(
        connection, _depth_first(rows), _COLUMNS, details=facts(connection, [run_id])[run_id]
    )


def whole_trees(connection: Connection, run_ids: Sequence[str]) -> dict[str, list[Row]]:
    """Each run's steps, and between them its start, errors, grades, labels and the like."""
    steps, others = (
        rows_by_run(connection, queries.text(f"tree/{name}"), run_ids)
        for name in ("steps", "other_steps")
    )
    trees = {}
    for run_id in run_ids:
        keys = {step["event_id"]: step["key"] for step in steps[run_id] if step["kind"] == "agent"}
        blank: Row = dict.fromkeys((*_COLUMNS, "key", "end_event_id")) | {"findings": []}
        rows = steps[run_id] + [
            blank | row | {"parent_key": keys.get(row["agent_id"])} for row in others[run_id]
        ]
        trees[run_id] = _depth_first(sorted(rows, key=lambda row: row["place"]))
    return trees


def _depth_first(rows: list[Row]) -> list[Row]:
    children = grouped(rows, itemgetter("parent_key"))
    ordered, pending = [], [(0, row) for row in reversed(children.pop(None, []))]
    while pending:
        depth, row = pending.pop()
        row["depth"] = depth
        ordered.append(row)
        pending += [(depth + 1, child) for child in reversed(children.pop(row["key"], []))]
    return ordered
