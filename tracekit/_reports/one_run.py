"""Questions about one run: its tree, its story, and how it differs from another.

The functions in the plural answer for many runs with one query each, for the HTML report.
"""

import difflib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from tracekit._reports.selection import find_run
from tracekit._store import queries
from tracekit._store.sql import Connection, Relation, dicts, relation_of

Row = dict[str, Any]

_TREE_COLUMNS = {
    "run_id": "varchar",
    "depth": "bigint",
    **dict.fromkeys(("kind", "name", "status", "event_id"), "varchar"),
    **dict.fromkeys(("llm_calls", "tool_calls", "tokens", "subtree_tokens"), "bigint"),
    **dict.fromkeys(("start_s", "duration_s"), "double"),
    "findings": "varchar[]",
}
_DIFF_COLUMNS = {
    "change": "varchar",
    **{
        f"{name}_{side}": kind
        for side in "ab"
        for name, kind in (
            ("seq", "bigint"),
            ("tool_name", "varchar"),
            ("arguments", "varchar"),
            ("failed", "boolean"),
            ("event_id", "varchar"),
        )
    },
}
_STORY_COLUMNS = {
    **dict.fromkeys(("run_id", "architecture", "task"), "varchar"),
    "trial": "bigint",
    **dict.fromkeys(("outcome", "failure_class", "cause", "agent", "subject"), "varchar"),
    **dict.fromkeys(("event_id", "evidence", "reason", "seen", "said"), "varchar"),
    **dict.fromkeys(("path", "other_findings"), "varchar[]"),
    "nearest_run_id": "varchar",
    "parts_at": "bigint",
    **dict.fromkeys(("own_call", "nearest_call"), "varchar"),
    **dict.fromkeys(("has_content", "simulated"), "boolean"),
}
# Aligning takes up to the product of the two lengths; past this, calls are paired in order.
_MOST_PAIRS_TO_ALIGN = 1_000_000


def tree(connection: Connection, run: str, events: bool = False) -> Relation:
    run_id = find_run(connection, run)
    if events:
        rows = _depth_first(
            dicts(connection.sql(queries.text("reports/run_events"), params={"run": run_id}))
        )
    else:
        rows = trees(connection, [run_id])[run_id]
    return relation_of(connection, _TREE_COLUMNS, rows)


def explain(connection: Connection, run: str) -> Relation:
    run_id = find_run(connection, run)
    return relation_of(connection, _STORY_COLUMNS, stories(connection, [run_id]).values())


def diff(connection: Connection, a: str, b: str) -> Relation:
    run_a, run_b = find_run(connection, a), find_run(connection, b)
    calls = tool_calls(connection, [run_a, run_b])
    return relation_of(connection, _DIFF_COLUMNS, aligned(calls[run_a], calls[run_b]))


def trees(connection: Connection, run_ids: Sequence[str]) -> dict[str, list[Row]]:
    """Each run's steps in drawing order, with a `depth`."""
    steps = _by_run(connection, queries.text("reports/run_steps"), run_ids)
    return {run_id: _depth_first(steps[run_id]) for run_id in run_ids}


def tool_calls(connection: Connection, run_ids: Sequence[str]) -> dict[str, list[Row]]:
    return _by_run(connection, queries.text("reports/run_calls"), run_ids)


def stories(connection: Connection, run_ids: Sequence[str]) -> dict[str, Row]:
    of_runs = "where run_id in (select unnest($runs::varchar[]))"
    told = _by_run(connection, queries.text("reports/run_stories"), run_ids)
    agents = _by_run(
        connection, f"select run_id, agent_id, parent_agent_id, name from agents {of_runs}", run_ids
    )
    findings = _by_run(
        connection, f"select run_id, evidence from findings {of_runs} order by seq", run_ids
    )
    not_passed = [run_id for run_id, (story,) in told.items() if story["outcome"] != "pass"]
    nearest = dict(
        connection.execute(queries.text("reports/nearest_pass"), {"runs": not_passed}).fetchall()
    )
    calls = tool_calls(connection, [*nearest, *nearest.values()])
    result = {}
    for run_id, (story,) in told.items():
        others = [
            row["evidence"] for row in findings[run_id] if row["evidence"] != story["evidence"]
        ]
        result[run_id] = story | {
            "path": _path(agents[run_id], story["agent_id"]),
            "other_findings": others,
            "nearest_run_id": nearest.get(run_id),
            **dict.fromkeys(("parts_at", "own_call", "nearest_call")),
        }
        if run_id in nearest:
            result[run_id] |= _first_parting(calls[run_id], calls[nearest[run_id]])
    return result


def aligned(calls_a: list[Row], calls_b: list[Row]) -> Iterator[Row]:
    """The two runs' calls side by side: same, changed, only_a or only_b."""
    blocks: Sequence[tuple[str, int, int, int, int]] = [("", 0, len(calls_a), 0, len(calls_b))]
    if len(calls_a) * len(calls_b) <= _MOST_PAIRS_TO_ALIGN:
        signatures = ([call["signature"] for call in calls] for calls in (calls_a, calls_b))
        blocks = difflib.SequenceMatcher(None, next(signatures), next(signatures)).get_opcodes()
    for _, start_a, end_a, start_b, end_b in blocks:
        for a, b in zip_longest(calls_a[start_a:end_a], calls_b[start_b:end_b]):
            if a and b:
                change = "same" if a["signature"] == b["signature"] else "changed"
            else:
                change = "only_a" if a else "only_b"
            row = dict.fromkeys(_DIFF_COLUMNS) | {"change": change}
            for side, call in (("a", a), ("b", b)):
                row |= {f"{key}_{side}": value for key, value in (call or {}).items()}
            yield row


def call_text(tool_name: str | None, arguments: str | None, failed: bool) -> str:
    return f"{tool_name or '?'} {arguments or ''}".strip() + (" (failed)" if failed else "")


def _first_parting(own: list[Row], nearest: list[Row]) -> Row:
    for place, pair in enumerate(zip_longest(own, nearest), start=1):
        if not all(pair) or pair[0]["signature"] != pair[1]["signature"]:
            own_call, nearest_call = (
                call and call_text(call["tool_name"], call["arguments"], call["failed"])
                for call in pair
            )
            return {"parts_at": place, "own_call": own_call, "nearest_call": nearest_call}
    return {}


def _path(agents: list[Row], agent_id: str | None) -> list[str]:
    by_id = {agent["agent_id"]: agent for agent in agents}
    names = []
    while agent_id in by_id:
        names.append(by_id[agent_id]["name"])
        agent_id = by_id[agent_id]["parent_agent_id"]
    return names[::-1]


def _by_run(connection: Connection, query: str, run_ids: Sequence[str]) -> dict[str, list[Row]]:
    grouped = defaultdict(list)
    for row in dicts(connection.sql(query, params={"runs": list(run_ids)})):
        grouped[row["run_id"]].append(row)
    return grouped


def _depth_first(rows: list[Row]) -> list[Row]:
    children = defaultdict(list)
    for row in rows:
        children[row["parent_key"]].append(row)
    ordered, pending = [], [(0, row) for row in reversed(children.pop(None, []))]
    while pending:
        depth, row = pending.pop()
        row["depth"] = depth
        ordered.append(row)
        pending += [(depth + 1, child) for child in reversed(children.pop(row["key"], []))]
    return ordered
