"""A run's agents and calls as a tree."""

from collections.abc import Sequence
from operator import itemgetter

from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.ordering import grouped
from tracekit._analysis.run_ids import OF_RUNS, facts, find_run, rows_by_run
from tracekit._sql import Connection, Row, dicts, queries

_COLUMNS = {
    "run_id": "varchar",
    "depth": "bigint",
    **dict.fromkeys(("kind", "name", "status", "event_id"), "varchar"),
    **dict.fromkeys(("llm_calls", "tool_calls", "tokens", "subtree_tokens"), "bigint"),
    **dict.fromkeys(("start_s", "duration_s"), "double"),
    "findings": "varchar[]",
    "critical_s": "double",
}
# A terminal draws a plain span from this share of the run's time on. Most are plumbing.
_LEAST_SPAN_SHARE = 0.01


def run_tree(connection: Connection, run: str, events: bool) -> Answer[Row]:
    """The steps, or all events, in drawing order. The details are the run's row, and as
    `drawn` the same rows among the plain spans that the run waited for."""
    run_id = find_run(connection, run)
    if events:
        rows = dicts(connection.execute(queries.text("tree/events"), {"run": run_id}))
    else:
        rows = rows_by_run(connection, queries.text("tree/steps"), [run_id])[run_id]
    path = rows_by_run(connection, f"from critical_path {OF_RUNS}", [run_id])[run_id]
    drawn = rows if events else _with_slow_spans(connection, run_id, rows, path)
    _mark_path(rows, path)
    details = facts(connection, [run_id])[run_id] | {"drawn": _depth_first(drawn)}
    return answer(connection, _depth_first(rows), _COLUMNS, details=details)


def _with_slow_spans(
    connection: Connection, run_id: str, steps: list[Row], path: list[Row]
) -> list[Row]:
    least = _LEAST_SPAN_SHARE * sum(step["seconds"] for step in path)
    slow = {step["event_id"] for step in path if step["kind"] == "span" and step["seconds"] > least}
    if not slow:
        return steps
    spans = [
        span if span["event_id"] in slow else span | {"kind": None}
        for span in rows_by_run(connection, queries.text("tree/spans"), [run_id])[run_id]
    ]
    rows = _with_spans([dict(step) for step in steps], spans)
    _mark_path(rows, path)
    return sorted(rows, key=itemgetter("place"))


def whole_trees(connection: Connection, run_ids: Sequence[str]) -> dict[str, list[Row]]:
    """Each run's steps and spans, and between them its start, errors, grades and the like."""
    steps, spans, others = (
        rows_by_run(connection, queries.text(f"tree/{name}"), run_ids)
        for name in ("steps", "spans", "other_steps")
    )
    paths = rows_by_run(connection, f"from critical_path {OF_RUNS}", run_ids)
    trees = {}
    for run_id in run_ids:
        keys = {step["event_id"]: step["key"] for step in steps[run_id] if step["kind"] == "agent"}
        plain = {row["event_id"] for row in spans[run_id] if row["kind"]}
        rows = _with_spans(steps[run_id], spans[run_id]) + [
            _blank() | row | {"parent_key": keys.get(row["agent_id"])}
            for row in others[run_id]
            if row["event_id"] not in plain
        ]
        _mark_path(rows, paths[run_id])
        trees[run_id] = _depth_first(sorted(rows, key=lambda row: row["place"]))
    return trees


def _blank() -> Row:
    return dict.fromkeys((*_COLUMNS, "key", "end_event_id")) | {"findings": []}


def _with_spans(steps: list[Row], spans: list[Row]) -> list[Row]:
    """A plain span goes under its parent. A step goes under a span only within its own agent."""
    agents = {step["event_id"]: step["key"] for step in steps if step["kind"] == "agent"}
    events = {span["event_id"]: span for span in spans}
    plain = [_blank() | span for span in spans if span["kind"]]
    # One span can be an agent, a call and the calls that are read from its messages.
    holders: dict[str | None, Row] = {}
    for row in (*steps, *plain) if plain else ():
        holders.setdefault(row["event_id"], row)
        if row["key"] is None and holders[row["event_id"]] is row:
            row["key"] = row["event_id"]

    def holder_above(row: Row) -> Row | None:
        above = events.get(row["event_id"], {}).get("parent_event_id")
        while above in events and above not in holders:
            above = events[above]["parent_event_id"]
        return holders.get(above)

    for row in plain:
        holder = holder_above(row)
        row["parent_key"] = holder["key"] if holder else agents.get(row["agent_id"])
    for step in steps if plain else ():
        holder = holder_above(step)
        if (
            holder
            and holder["kind"] == "span"
            and agents.get(holder["agent_id"]) == step["parent_key"]
        ):
            step["parent_key"] = holder["key"]
    timed = [row for row in (*steps, *plain) if row["start_s"] is not None]
    origin = min((row["start_s"] for row in timed), default=0.0)
    for row in timed:
        row["start_s"] -= origin
    return steps + plain


def _mark_path(rows: list[Row], path: list[Row]) -> None:
    """`critical_s` is a row's own time on the path. The run's own goes to its first event."""
    holders = {row["event_id"]: row for row in reversed(rows)}
    exact = {(row["event_id"], row["kind"]): row for row in reversed(rows)}
    for row in rows:
        row["critical_s"] = None
    for step in path:
        if holder := exact.get((step["event_id"], step["kind"])) or holders.get(step["event_id"]):
            holder["critical_s"] = step["seconds"]


def _depth_first(rows: list[Row]) -> list[Row]:
    children = grouped(rows, itemgetter("parent_key"))
    ordered, pending = [], [(0, row) for row in reversed(children.pop(None, []))]
    while pending:
        depth, row = pending.pop()
        row["depth"] = depth
        ordered.append(row)
        pending += [(depth + 1, child) for child in reversed(children.pop(row["key"], []))]
    return ordered
