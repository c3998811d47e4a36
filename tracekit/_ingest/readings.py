"""Brings the readings of a batch together with the stored ones, so that a run has one."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import Any

from tracekit._ingest.merging.forks import give_up
from tracekit._ingest.merging.merge import merged
from tracekit._ingest.merging.reading import Event, Reading, Row
from tracekit._ingest.modified import FileTimes
from tracekit._sql import Connection, as_rows, queries, rows_query
from tracekit.formats._internal import Claims
from tracekit.formats.fields import Record

Modified = dict[bool, dict[str, int | None]]

_EVENT = dict.fromkeys(("run_id", *Row._fields, "source"), "varchar") | dict.fromkeys(
    ("at", "seq", "line"), "bigint"
)
_MOVE = dict.fromkeys(("run_id", "event_id", "new_run_id", "new_event_id"), "varchar")
_STORED_READING = """
    select run_id, source, line, event_id, parent_event_id, event_type, epoch_us(timestamp),
        payload::varchar, metadata::varchar
    from _log
    where (run_id, source) in (
        select (run_id, source) from _log where event_id = '0' and run_id in (select unnest($runs)))
    order by run_id, seq
"""


def stored_claims(connection: Connection) -> dict[str, Claims]:
    """By format, for any format."""
    claims: dict[str, Claims] = defaultdict(partial(Claims, can_move=True))
    for name, run, forked_at, names in connection.execute(queries.text("load/claims")).fetchall():
        claims[name].forked_at[run] = forked_at
        claims[name].holders.update(dict.fromkeys(json.loads(names), run))
    return claims


@dataclass
class Changes:
    """What merging did to the log."""

    # The events that were written, and those of them that are news.
    written: int = 0
    new: int = 0
    # Stored runs that changed: because of a newer reader, or of their logs.
    superseded: int = 0
    updated: set[str] = field(default_factory=set)
    run_ids: set[str] = field(default_factory=set)
    # Runs, and the digests of readings whose grades have been overruled.
    overruled: list[tuple[str, str]] = field(default_factory=list)


class Merger:
    """Works on `_readings` and `_parsed`, in the writer's transaction."""

    def __init__(self, connection: Connection, times: FileTimes) -> None:
        self._connection = connection
        self._times = times
        self.changes = Changes()
        self._replaced: list[Record] = []
        self._events: list[Record] = []
        self._moves: list[Record] = []
        self._noted: defaultdict[str, set[str]] = defaultdict(set)
        self._outdated: set[tuple[str, str]] = set()

    def merge(self) -> None:
        """Stores one reading for each run that has several."""
        execute = self._connection.execute
        runs = execute("select list(distinct run_id) from _readings where needs_merging")
        if not (run_ids := runs.fetchall()[0][0]):
            return
        self._look_up_notes(run_ids)
        rows = execute(queries.text("load/reading_events")).fetchall()
        # By whether a reading is the stored one, and then by its file.
        modified = {
            True: self._times.when_stored({row[2] for row in rows if row[1]}),
            False: self._times.now({row[2] for row in rows if not row[1]}),
        }
        for run_id, own in groupby(rows, lambda row: row[0]):
            self._merge_run(run_id, list(own), modified)
        self._write()

    def return_history(self) -> None:
        """Takes from stored forks the calls that their originals have now claimed."""
        execute = self._connection.execute
        query = "select distinct run_id, unnest(takes_from) from _readings order by all"
        if not (pairs := execute(query).fetchall()):
            return
        run_ids = sorted({run_id for pair in pairs for run_id in pair})
        self._look_up_notes(run_ids)
        rows = execute(_STORED_READING, {"runs": run_ids}).fetchall()
        readings = {}
        for (run_id, source, line), own in groupby(rows, lambda row: row[:3]):
            events = [Row(*row[3:]) for row in own]
            format_name = json.loads(events[0].metadata).get("reading", {}).get("format")
            readings[run_id] = Reading.of(source, line, events, format_name)
        events_of = {run: {e.id: e for e in each.events()} for run, each in readings.items()}
        forks = {}
        for original, fork in pairs:
            if original in readings and fork in readings:
                for event, twin in give_up(readings[fork], readings[original]).items():
                    self._move_notes(fork, event.id, original, twin)
                    del events_of[fork][event.id]
                    forks[fork] = readings[fork]
        for run_id, reading in forks.items():
            for event_id, event in events_of[run_id].items():
                self._move_notes(run_id, event_id, run_id, event.current)
            # A fork that was nothing but a copy is no run.
            self._replace(
                run_id, reading.source, reading, reading.rows(run_id) if reading.calls else ()
            )
        self._write()

    def _merge_run(self, run_id: str, rows: list[Any], modified: Modified) -> None:
        stored_rows = [Row(*row[5:]) for row in rows if row[1]]
        readings = [
            Reading.of(source, line, events, format_name=rows[-1][4])
            for source, line, events in _split(rows)
        ]
        for place, reading in enumerate(readings):
            reading.place = place
            reading.modified = modified[bool(stored_rows) and place == 0][reading.source]
        if not stored_rows:
            run = merged(readings)
            self._count(run_id, run, [], self._replace(run_id, None, run, run.rows(run_id)))
            return
        stored, *offered = readings
        for reading in offered:
            is_same_file = reading.source == stored.source or reading.modified == stored.modified
            was_overruled = (run_id, reading.marks.get("digest")) in self._outdated
            reading.is_outdated = was_overruled and not is_same_file
        events, version = {event.id: event for event in stored.events()}, stored.root.version
        for event_id, event in events.items():
            event.stored_id = event_id
        run = merged([stored, merged(offered)], self._noted[run_id])
        new_rows = list(run.rows(run_id))
        in_place = {
            a.event_id for a, b in zip(stored_rows, new_rows, strict=False) if a[:3] == b[:3]
        }
        for event_id, event in events.items():
            if event_id not in in_place or event.current.id != event_id:
                self._move_notes(run_id, event_id, run_id, event.current)
        if new_rows != stored_rows or run.source != stored.source:
            self._replace(run_id, stored.source, run, new_rows)
        if self._count(run_id, run, stored_rows, new_rows):
            if run.root.version > version:
                self.changes.superseded += 1
            else:
                self.changes.updated.add(run_id)

    def _count(self, run_id: str, run: Reading, before: list[Row], after: list[Row]) -> bool:
        """Returns whether the run says anything else than it did."""
        old, new = (
            {(row.event_id, row.event_type, row.payload) for row in rows}
            for rows in (before, after)
        )
        self.changes.new += len(new - old)
        self.changes.overruled += [(run_id, digest) for digest in sorted(run.overruled)]
        return old != new

    def _look_up_notes(self, run_ids: list[str]) -> None:
        query = """
            select run_id, kind, coalesce(body ->> 'event_id', subject) from _notes
            where kind in ('note', 'answer', 'overruled') and run_id in (select unnest(?))"""
        for run_id, kind, name in self._connection.execute(query, [run_ids]).fetchall():
            if kind != "overruled":
                self._noted[run_id].add(name)
            else:
                self._outdated.add((run_id, name))

    def _move_notes(self, run_id: str, event_id: str, new_run_id: str, event: Event) -> None:
        if event_id in self._noted[run_id]:
            self._moves.append(
                dict(zip(_MOVE, (run_id, event_id, new_run_id, event.id), strict=True))
            )

    def _replace(
        self, run_id: str, old_source: str | None, run: Reading, rows: Iterable[Row]
    ) -> list[Row]:
        new_rows = list(rows)
        self._replaced.append({"run_id": run_id, "source": old_source})
        place = {"run_id": run_id, "source": run.source, "line": run.line}
        self._events += [row._asdict() | place | {"seq": seq} for seq, row in enumerate(new_rows)]
        self.changes.run_ids.add(run_id)
        self.changes.written += len(new_rows)
        return new_rows

    def _write(self) -> None:
        execute = self._connection.execute
        if self._replaced:
            replaced = rows_query({"run_id": "varchar", "source": "varchar"})
            execute(
                "delete from _log where (run_id, source) in "
                f"(select (run_id, source) from ({replaced}))",
                as_rows(self._replaced),
            )
            execute(
                f"""insert into _log
                select run_id, event_id, parent_event_id, event_type, make_timestamptz("at"), seq,
                    payload, metadata, null, source, line
                from ({rows_query(_EVENT)})""",
                as_rows(self._events),
            )
        if self._moves:
            execute(
                f"create or replace temp table _moves as {rows_query(_MOVE)}", as_rows(self._moves)
            )
            execute(queries.text("load/move_notes"))
        self._replaced, self._events, self._moves = [], [], []


def _split(rows: list[Any]) -> Iterator[tuple[str, int, list[Row]]]:
    """Each reading's source, line and events. On Spark, two tasks may have read the same file."""
    for (_, source), own in groupby(rows, lambda row: row[1:3]):
        first, *rest = own
        events = {row[5]: Row(*row[5:]) for row in (first, *rest)}
        yield source, first[3], list(events.values())
