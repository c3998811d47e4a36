"""Runs by their ids: finding one, shortening some, and one query for many."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from tracekit._analysis.cautions import cautions_for
from tracekit._sql import Connection, Row, dicts, queries
from tracekit.errors import TracekitError

OF_RUNS = "where run_id in (select unnest($runs::varchar[]))"


class ShortIds(dict[str, str]):
    """An id that has no short form stands for itself."""

    def __missing__(self, run_id: str) -> str:
        return run_id


def rows_by_run(connection: Connection, query: str, run_ids: Sequence[str]) -> dict[str, list[Row]]:
    grouped = defaultdict(list)
    for row in dicts(connection.execute(query, {"runs": list(run_ids)})):
        grouped[row["run_id"]].append(row)
    return grouped


def find_run(connection: Connection, name: str) -> str:
    """A run by its id, a unique prefix of that, or its trace file."""
    path = Path(name).expanduser()
    parameters = {"name": name, "path": str(path.parent.resolve() / path.name)}
    query = queries.text("selection/find_run")
    found = [run_id for (run_id,) in connection.execute(query, parameters).fetchall()]
    if not found or not name:
        problem = f"No run's id or file matches {name!r}. `tracekit runs` lists them."
        raise TracekitError("\n".join([*cautions_for(connection), problem]))
    if len(found) > 1:
        raise TracekitError(
            f"{name!r} matches {len(found):,} runs: {', '.join(found[:5])}"
            f"{', …' if found[5:] else ''}. Give more of one run's id."
        )
    return str(found[0])


def run_row(connection: Connection, run_id: str) -> Row:
    query = "select * exclude (prompt, final_output) from runs where run_id = ?"
    return dicts(connection.execute(query, [run_id]))[0]


def short_ids(connection: Connection, run_ids: Iterable[str | None]) -> ShortIds:
    ids = list(set(filter(None, run_ids)))
    query = queries.text("selection/short_ids")
    return ShortIds(connection.execute(query, {"ids": ids}).fetchall() if ids else ())
