"""Runs by their ids: finding one, shortening some, and one query for many."""

import os
from collections.abc import Iterable, Sequence
from operator import itemgetter
from pathlib import Path

from tracekit._analysis.cautions import cautions_for
from tracekit._analysis.ordering import grouped
from tracekit._sql import Connection, Row, dicts, queries, source_name
from tracekit.errors import TracekitError, wrong_type

OF_RUNS = "where run_id in (select unnest($runs::varchar[]))"


class ShortIds(dict[str, str]):
    """An id that has no short form stands for itself."""

    def __missing__(self, run_id: str) -> str:
        return run_id


def rows_by_run(connection: Connection, query: str, run_ids: Sequence[str]) -> dict[str, list[Row]]:
    rows = dicts(connection.execute(query, {"runs": list(run_ids)}))
    return grouped(rows, itemgetter("run_id"))


def find_run(connection: Connection, name: str) -> str:
    """A run by its id, a unique prefix of that, or its trace file."""
    if not isinstance(name, str | os.PathLike):
        raise wrong_type("run", "a run's id or its trace file", name)
    name = os.fspath(name)
    path = Path(name).expanduser()
    parameters = {"name": source_name(name), "path": source_name(path.parent.resolve() / path.name)}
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


def facts(connection: Connection, run_ids: Sequence[str]) -> dict[str, Row]:
    """The rows of `runs`. An id that names no run is left out."""
    query = f"select * replace (parse_filename(source) as source) from runs {OF_RUNS}"
    short = short_ids(connection, run_ids)
    return {
        run_id: row | {"short_id": short[run_id]}
        for run_id, (row,) in rows_by_run(connection, query, run_ids).items()
    }


def short_ids(connection: Connection, run_ids: Iterable[str | None]) -> ShortIds:
    ids = list(set(filter(None, run_ids)))
    query = queries.text("selection/short_ids")
    return ShortIds(connection.execute(query, {"ids": ids}).fetchall() if ids else ())
