"""Appends to the log, the notes and the rejects, and remembers which runs that has touched."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from dataclasses import asdict
from typing import Any, TypeVar

from tracekit._derive.models import Stage
from tracekit._ingest import batches
from tracekit._ingest.modified import FileTimes
from tracekit._ingest.readings import Changes, Merger
from tracekit._ingest.redacting import redact_columns, remember_redaction
from tracekit._notes.note import Note
from tracekit._secrets import Redactor
from tracekit._sql import Connection, as_rows, copied_from, queries, rows_query, scalar
from tracekit._store import cache
from tracekit._store.turns import Turns
from tracekit.formats._internal import Reject
from tracekit.formats.fields import Record

T = TypeVar("T")

LOG_COLUMNS = (
    "run_id, event_id, parent_event_id, event_type, timestamp, seq, payload, metadata, extra, "
    "source, line"
)
# Of a run's events. Those with the same ids and places are the same, unless redacted or merged.
CHECKSUM = "sum(hash(event_id, source, line) >> 32)::bigint"
_LOOK_UP_EVERY_S = 0.05
_REJECT = {"source": "varchar", "line": "bigint", "reason": "varchar", "raw": "varchar"}
_NOTE = {
    "place": "bigint",
    "kind": "varchar",
    "source": "varchar",
    "run_id": "varchar",
    "subject": "varchar",
    "body": "json",
}
_BAD_LINES = r"""
    select source, line, problem as reason, raw, run_id from _parsed
    where problem is not null and not regexp_full_match(raw, '\s*')
"""
_MAY_HOLD_READINGS = (
    "select exists (from _parsed where event_type = 'run_start' and event_id = '0')"
)


def stage(connection: Connection, rows: Any) -> None:
    """Copies parsed lines to the table `_parsed`, with a run id on each event."""
    with copied_from(connection, rows) as source:
        connection.execute(f"""
            create or replace temp table _parsed as
            select * replace (
                payload::json as payload, metadata::json as metadata, extra::json as extra)
            from {source}
        """)
    if scalar(connection, "select bool_or(run_id is null and problem is null) from _parsed"):
        connection.execute(queries.text("load/name_runs"))


class LogWriter:
    """Lives inside a transaction. Call `derive` before each commit."""

    def __init__(
        self,
        connection: Connection,
        memory_limit: str | None = None,
        redactor: Redactor | None = None,
        turns: Turns | None = None,
    ) -> None:
        self._turns = turns
        self.connection = connection
        self.redactor = redactor
        self.new = 0
        self.already_there = 0
        # Stored runs that a reading has changed: a newer reader's, or one of a changed log.
        self.superseded = 0
        self.updated = 0
        self.events_by_source: Counter[str] = Counter()
        self.runs_by_source: defaultdict[str, set[str]] = defaultdict(set)
        self.memory_limit = memory_limit
        self._underived = 0
        self._batches = 0
        # A second file of such a run, in a later batch, is no change of its log.
        self._new_runs: set[str] = set()
        connection.execute("""
            create or replace temp table _touched (run_id varchar, stage integer, checksum bigint);
            drop table if exists temp._file_runs
        """)

    def append_parsed(
        self, rows: Any, label: Record | None = None, files: Iterable[batches.Finished] = ()
    ) -> None:
        """Stores an Arrow table of parsed lines: new events in the log, bad ones in the rejects."""
        connection = self.connection
        connection.register("_parsed", rows)
        connection.execute(queries.text("load/first_stored_row"))
        if not self.redactor and scalar(connection, queries.text("load/can_append_directly")):
            run_ids = self._append_valid("true")
            if rows["problem"].null_count < len(rows):
                self.append_rejects_from(_BAD_LINES)
            connection.unregister("_parsed")
        else:
            connection.unregister("_parsed")
            run_ids = self._append_with_care(rows, Merger(connection, FileTimes(connection, files)))
        self.append_label(label, run_ids)

    def append_label(self, label: Record | None, run_ids: Iterable[str]) -> None:
        if label:
            self.append_notes_from(
                f"""select distinct 0 as place, 'label' as kind, '--label' as source, run_id,
                    null as subject, $body as body
                from ({rows_query({"run_id": "varchar"})})""",
                {"body": json.dumps(label)} | as_rows({"run_id": each} for each in run_ids),
            )

    def append_rejects(self, rejects: Iterable[tuple[str, Reject]]) -> None:
        if rows := [asdict(reject) | {"source": source} for source, reject in rejects]:
            self.append_rejects_from(rows_query(_REJECT | {"run_id": "varchar"}), as_rows(rows))

    def append_rejects_from(self, query: str, parameters: object = None) -> None:
        connection, redactor = self.connection, self.redactor
        if scalar(connection, f"create or replace temp table _refused as {query}", parameters):
            if redactor:
                texts = {"reason": redactor.text, "raw": redactor.raw}
                redact_columns(
                    connection, redactor, "_refused", run_id=redactor.identifier, **texts
                )
            connection.execute("insert into _rejects from _refused except from _rejects")

    def clear(self, sources: list[str], *tables: str) -> None:
        """Takes out what earlier readings of these files left in the tables."""
        if sources:
            for table in tables:
                self.connection.execute(
                    f"delete from {table} where source in ({rows_query({'source': 'varchar'})})",
                    as_rows({"source": source} for source in sources),
                )

    def append_notes(self, source: str, notes: list[Note], *, insist: bool) -> int:
        rows = [vars(note) | {"place": place, "source": source} for place, note in enumerate(notes)]
        return self.append_notes_from(rows_query(_NOTE), as_rows(rows), insist=insist)

    def append_notes_from(
        self, query: str, parameters: object = None, *, insist: bool = False
    ) -> int:
        """Appends the notes that say something new, and returns how many did.

        With `insist`, a note is new again if another file has spoken of its kind since.
        """
        return self._append_offered(query, parameters, "load/fresh_notes", {"insist": insist})

    def append_history(self, query: str) -> None:
        """Appends what this store lacks of another store's notes."""
        self._append_offered(query, None, "export/new_notes", None)

    def count_as_derived(self, runs: str, notes: str) -> None:
        """For a table of `run_id` and `events`, whose rows are cached, though without `notes`."""
        connection, is_one = self.connection, f"run_id in (select run_id from {runs})"
        connection.execute(f"delete from _touched where {is_one}")
        self._underived -= scalar(connection, f"select sum(events) from {runs}")
        if scalar(connection, f"create or replace temp table _fresh as {notes}"):
            self._touch_noted(is_one)

    def wait_for(self, work: Future[T], meanwhile: Callable[[], None]) -> T:
        """Leaves the store to others meanwhile, unless that would mostly repeat earlier work."""

        def until_done(also: Callable[[], None] = lambda: None) -> None:
            meanwhile()
            while not wait([work], _LOOK_UP_EVERY_S).done:
                meanwhile()
                also()

        if self._turns and self._turns.can_give_way and not work.done() and self._worth_deriving():
            self._commit(until_done)
        until_done(self.give_way_if_wanted)
        return work.result()

    def _worth_deriving(self, spare_events: int = 0) -> bool:
        """False while deriving would mostly repeat earlier work, as when runs are interleaved.

        Waiting until the new events match the old keeps the whole ingest linear.
        """
        old = scalar(
            self.connection,
            "select sum(events) from _cached_runs "
            f"semi join (from _touched where stage = {Stage.STRUCTURE:d}) using (run_id)",
        )
        return self._underived + spare_events >= (old or 0)

    def commit_if_due(self, *, early: bool = False) -> None:
        self._batches += 1
        # Long events wait on disk, and not in memory.
        are_long = self._underived < batches.FEW_LINES * self._batches
        if (early or self._batches >= batches.BATCHES_A_COMMIT) and self._worth_deriving():
            self._commit()
        elif are_long and self._batches > 1:
            cache.release_memory(self.connection)

    def give_way_if_wanted(self) -> None:
        """Commits early for someone who waits, unless that repeats more than a batch's work."""
        if self._turns and self._turns.is_wanted and self._worth_deriving(batches.BATCH_LINES):
            self._commit()

    def _commit(self, until: Callable[[], object] | None = None) -> None:
        self._batches = 0
        self.derive()
        self.connection.commit()
        if self._turns and (until or self._turns.is_wanted):
            self._turns.give_way(until or (lambda: None))
        cache.release_memory(self.connection)
        self.connection.begin()

    def derive(self) -> None:
        if self.redactor:
            remember_redaction(self.connection, self.redactor)
        if scalar(self.connection, "select count(*) from _touched"):
            cache.refresh(self.connection, "from _touched", self.memory_limit)
            self.connection.execute("delete from _touched")
        self._underived = 0

    def _append_with_care(self, rows: Any, merger: Merger) -> set[str]:
        """Names, redacts and looks for repeats in a copy of the rows. Returns their runs."""
        execute = self.connection.execute
        stage(self.connection, rows)
        if redactor := self.redactor:
            texts = dict.fromkeys(("payload", "metadata", "extra"), redactor.json)
            ids = dict.fromkeys(("run_id", "event_id", "parent_event_id"), redactor.identifier)
            redact_columns(self.connection, redactor, "_parsed", **texts, **ids)
        if has_readings := scalar(self.connection, _MAY_HOLD_READINGS):
            execute(queries.text("load/stable_names"))
        execute(queries.text("load/first_stored_row"))
        run_ids = self._merge_readings(merger) if has_readings else set()
        execute(queries.text("load/repeats"))
        run_ids |= self._append_valid("rowid not in (select parsed_row from _repeats)")
        self.append_rejects_from(_BAD_LINES)
        self._note_copies(
            "select source, run_id from _repeats where same and source <> existing_source"
        )
        if has_readings:
            merger.return_history()
            self._note_changes(merger.changes)
        execute("drop table _parsed")
        return run_ids

    def _append_valid(self, is_fresh: str) -> set[str]:
        """Returns the runs of the events in `_parsed`, whether these are fresh or not."""
        connection, valid = self.connection, "_parsed where problem is null"
        fresh = f"{valid} and {is_fresh}"
        inserted = scalar(connection, f"insert into _log select {LOG_COLUMNS} from {fresh}")
        connection.execute(
            f"insert into _touched select run_id, {Stage.STRUCTURE:d}, {CHECKSUM} from {fresh} "
            "group by run_id"
        )
        offered, run_ids = self._count(f"select source, run_id, 1 as events from {valid}")
        self.new += inserted
        self._underived += inserted
        self.already_there += offered - inserted
        return run_ids

    def _merge_readings(self, merger: Merger) -> set[str]:
        """Takes the readings that repeat or meet another out of `_parsed`. Returns their runs."""
        execute = self.connection.execute
        execute(queries.text("load/readings"))
        new = "select run_id from _readings group by run_id having not bool_or(is_stored)"
        self._new_runs.update(run_id for (run_id,) in execute(new).fetchall())
        taken = "from _readings where not is_stored and (is_repeat or needs_merging)"
        events, run_ids = self._count(taken)
        self.already_there += events
        if run_ids:
            merger.merge()
            execute(
                f"delete from _parsed where (run_id, source) in (select (run_id, source) {taken})"
            )
        return run_ids

    def _note_changes(self, changes: Changes) -> None:
        self.new += changes.new
        self.already_there -= changes.new
        self.superseded += changes.superseded
        self.updated += len(changes.updated - self._new_runs)
        self._underived += changes.written
        if changes.run_ids:
            self.connection.execute(
                f"insert into _touched select unnest(?), {Stage.STRUCTURE:d}, null",
                [sorted(changes.run_ids)],
            )
        self._note_copies("""
            select source, run_id from _readings
            where has_company and (run_id, source) not in (
                select (run_id, source) from _log
                where event_id = '0' and run_id in (select run_id from _readings where has_company))
        """)
        if changes.overruled:
            self.append_notes_from(
                f"""select 0 as place, 'overruled' as kind, '' as source, run_id, subject,
                    '{{}}' as body
                from ({rows_query({"run_id": "varchar", "subject": "varchar"})})""",
                as_rows({"run_id": run, "subject": digest} for run, digest in changes.overruled),
            )

    def _count(self, offers: str) -> tuple[int, set[str]]:
        """Notes which file offered which runs, and returns the number of events and the runs."""
        query = f"""
            select source, sum(events), list(run_id)
            from (select source, run_id, sum(events) as events from ({offers}) group by all)
            group by source"""
        rows = self.connection.execute(query).fetchall()
        for source, events, run_ids in rows:
            self.events_by_source[source] += events
            self.runs_by_source[source].update(run_ids)
        return sum(row[1] for row in rows), {run_id for row in rows for run_id in row[2]}

    def _note_copies(self, copies: str) -> None:
        """A grade that names a file must find the run, though its events came from another."""
        self.append_notes_from(f"""
            select distinct 0 as place, 'copy' as kind, source, run_id, null as subject,
                '{{}}' as body
            from ({copies})
        """)

    def _append_offered(self, query: str, parameters: object, sieve: str, options: object) -> int:
        execute = self.connection.execute
        if not scalar(
            self.connection, f"create or replace temp table _offered as {query}", parameters
        ):
            return 0
        if redactor := self.redactor:
            columns = {"body": redactor.json, "run_id": redactor.identifier}
            redact_columns(self.connection, redactor, "_offered", **columns)
        execute(f"create or replace temp table _fresh as {queries.text(sieve)}", options)
        ((count,),) = execute("insert into _notes from _fresh").fetchall()
        if count and scalar(self.connection, "select exists (from _cached_runs)"):
            self._touch_noted("true")
        return int(count)

    def _touch_noted(self, condition: str) -> None:
        """Marks the runs that the notes in `_fresh` bear on."""
        noted = queries.text("load/noted_runs")
        self.connection.execute(queries.text("macros/values"))
        self.connection.execute(
            f"insert into _touched select *, null from ({noted}) where {condition}"
        )
