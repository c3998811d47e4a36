"""What the pages of a run show beside its transcript, fetched for many runs at once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter

from tracekit._analysis.ordering import WITH_TASK_PLACE, grouped
from tracekit._analysis.run_ids import OF_RUNS, rows_by_run, short_ids
from tracekit._analysis.selection import Selection, select
from tracekit._analysis.tree import whole_trees
from tracekit._sql import Connection, Row, as_rows, dicts, queries, rows_query


@dataclass(frozen=True)
class Tree:
    steps: list[Row]
    ledger: list[Row]
    stops: list[Row]


def trees(connection: Connection, run_ids: Sequence[str]) -> dict[str, Tree]:
    steps = whole_trees(connection, run_ids)
    ledger = rows_by_run(connection, f"from budget_ledger {OF_RUNS} order by seq", run_ids)
    stops = rows_by_run(connection, queries.text("tree/stops"), run_ids)
    return {run_id: Tree(steps[run_id], ledger[run_id], stops[run_id]) for run_id in run_ids}


def runs_named(connection: Connection, name: str, most: int) -> list[str]:
    """The run with this id or else, up to `most`, those whose id starts so."""
    query = """select run_id from runs
        where $name <> '' and (starts_with(run_id, $name) or starts_with(run_id, lower($name)))
        qualify run_id = $name or not bool_or(run_id = $name) over ()
        order by run_id limit $most"""
    return [row[0] for row in connection.execute(query, {"name": name, "most": most}).fetchall()]


def reading_order(connection: Connection, selection: Selection) -> list[str]:
    """The order in which "next" goes through the selected runs: failures first."""
    query = f"""select run_id from _selected {WITH_TASK_PLACE}
        order by list_position(['fail', 'incomplete', 'ungraded', 'pass'], outcome),
            architecture, task_place, trial, run_id"""
    return [run_id for (run_id,) in select(connection, selection).sql(query).fetchall()]


def other_trials(connection: Connection, run_ids: Sequence[str], most: int) -> dict[str, list[Row]]:
    parameters = {"runs": list(run_ids), "most": most}
    rows = dicts(connection.execute(queries.text("show/other_trials"), parameters))
    short = short_ids(connection, (row["other_id"] for row in rows))
    named = (row | {"short_id": short[row["other_id"]]} for row in rows)
    return grouped(named, itemgetter("run_id"))


def payloads(
    connection: Connection, event_ids: Mapping[str, Sequence[str]], most_chars: int
) -> dict[str, dict[str, tuple[str, str]]]:
    """The type and the payload of some events of each run."""
    wanted = as_rows(
        {"run_id": run_id, "event_id": event_id}
        for run_id, ids in event_ids.items()
        for event_id in ids
    )
    query = f"""with wanted as ({rows_query({"run_id": "varchar", "event_id": "varchar"})})
        from ({queries.text("show/payloads")})"""
    rows = connection.execute(query, wanted | {"runs": list(event_ids), "most": most_chars})
    found: dict[str, dict[str, tuple[str, str]]] = defaultdict(dict)
    for run_id, event_id, event_type, text in rows.fetchall():
        found[run_id][event_id] = (event_type, text)
    return found
