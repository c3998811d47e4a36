"""Trying and listing users' own detectors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.cautions import LOOKS_ACROSS_RUNS
from tracekit._derive import detectors
from tracekit._ingest.discovery import StrPath
from tracekit._notes.note import read_text
from tracekit._sql import Connection, Relation, Row, copy_table, dicts, queries
from tracekit._sql.confined import QueryFault
from tracekit.errors import TracekitError, require_utf8

_STARTS_A_QUERY = re.compile(r"\s*(--|/\*|\(|(select|with|from)\s)(?!.*\.sql$)", re.I | re.S)


@dataclass(frozen=True)
class Detector:
    name: str
    sql: str

    @classmethod
    def read(cls, file: StrPath) -> "Detector":
        path = Path(file).expanduser()
        require_utf8(path.stem)
        return cls(path.stem, read_text(path))

    @classmethod
    def given(cls, query: StrPath, name: str | None, *, to_save: bool) -> "Detector":
        """From a file, or from the text of a query."""
        if not (isinstance(query, str) and _STARTS_A_QUERY.match(query)):
            detector = cls.read(query)
            return replace(detector, name=name or detector.name)
        if to_save and not name:
            raise TracekitError(
                'A detector needs a name to be saved under, as in name="slow_tool".'
            )
        return cls(name or "query", query)


def try_detector(
    connection: Connection, detector: Detector, memory_limit: str | None, to_save: bool
) -> Answer[Row]:
    """Its hits. The details count how the graded runs with and without one ended."""
    allowed = detectors.run_views() if to_save else detectors.public_views()
    with (
        _errors_named_after(detector),
        detectors.detect(detector.sql, connection.table, allowed, memory_limit) as rows,
    ):
        copy_table(connection, "temp._hits", rows)
    hits = connection.sql(
        """select run_id, $kind as kind, event_id, subject, evidence, outcome
        from _hits join runs using (run_id) order by run_id, event_id, subject, evidence""",
        params={"kind": detector.name},
    )
    (counts,) = dicts(connection.sql(queries.text("own_detectors/contrast")))
    found = answer(connection, hits, details=counts, ids=["run_id"])
    if to_save and _looks_across_runs(connection, detector, memory_limit):
        return replace(found, cautions=[*found.cautions, LOOKS_ACROSS_RUNS])
    return found


def _looks_across_runs(
    connection: Connection, detector: Detector, memory_limit: str | None
) -> bool:
    """Whether half the runs get other rows by themselves than they got in `_hits`."""
    half = "run_id in (select run_id from runs order by run_id limit 50%)"

    def views(name: str) -> Relation:
        return connection.sql(f"from {name} where {half}")

    with (
        _errors_named_after(detector),
        detectors.detect(detector.sql, views, detectors.run_views(), memory_limit) as rows,
    ):
        return set(rows.fetchall()) != set(views("_hits").fetchall())


def saved(connection: Connection) -> Answer[None]:
    rows = connection.sql(f"""
        select
            name,
            (select count(distinct run_id) from findings where kind = name) as runs,
            (select min(problem) from _cached_detector_faults where detector = name) as problem,
            sql
        from ({queries.text("own_detectors/saved")})
        order by name
    """)
    return answer(connection, rows)


@contextmanager
def _errors_named_after(detector: Detector) -> Iterator[None]:
    try:
        yield
    except QueryFault as problem:
        raise TracekitError(f"The detector {detector.name} {problem}.") from None
