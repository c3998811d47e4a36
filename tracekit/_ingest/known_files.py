"""The files that were read before, so that one that has not changed is not read again."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from tracekit._ingest.batches import Finished
from tracekit._ingest.discovery import TraceFile
from tracekit._ingest.log import LogWriter
from tracekit._sql import as_rows, as_text_list, queries, rows_query
from tracekit.formats._internal import GROUP, Neighbours, stamp

_COLUMNS = {
    "source": "varchar",
    "fingerprint": "varchar",
    "events": "bigint",
    "run_ids": "varchar[]",
    "neighbours": "json",
    "home": "varchar",
}


class Known(NamedTuple):
    source: str
    fingerprint: str
    events: int
    run_ids: list[str]
    neighbours: str | None
    home: str | None

    @property
    def looked_at(self) -> Neighbours:
        return dict(json.loads(self.neighbours)) if self.neighbours else {}


@dataclass
class Unchanged:
    """What stands for the files that need not be read."""

    sources: set[str]
    events: int
    run_ids: set[str]
    # Files whose content was read on behalf of these.
    claimed: list[str]

    def add(self, file: Known) -> None:
        if file.source not in self.sources:
            self.sources.add(file.source)
            self.events += file.events
            self.run_ids.update(file.run_ids)
            self.claimed += [path for path, (_, read) in file.looked_at.items() if read]


class KnownFiles:
    def __init__(self, writer: LogWriter, options: object) -> None:
        """`options` holds all else that decides what a file is read as."""
        self._writer = writer
        self._options = hashlib.sha256(json.dumps(options).encode()).hexdigest()[:12]
        rows = writer.connection.execute(
            "from _files where neighbours is not null or home is not null "
            "or source in (select home from _files)"
        ).fetchall()
        self._known = {row[0]: Known(*row) for row in rows}
        self._stamp = cache(stamp)
        self._is_same_group = cache(self._check_group)

    def sort(self, files: list[TraceFile], sources: list[str]) -> tuple[list[TraceFile], Unchanged]:
        """The files to read, and the others. `sources` has each file's name in the store."""
        # There may be a file for each run, so those that stand alone are matched all at once.
        fingerprints = [file.stamp and file.stamp + self._options for file in files]
        ((matched, events, run_ids),) = self._writer.connection.execute(
            queries.text("load/unchanged_files"),
            {"sources": as_text_list(sources), "fingerprints": as_text_list(fingerprints)},
        ).fetchall()
        alone = set(json.loads(matched or "[]"))
        unchanged = Unchanged(set(alone), events or 0, set(json.loads(run_ids or "[]")), [])
        changed = []
        for file, source in zip(files, sources, strict=True):
            if source in alone:
                continue
            known = self._unchanged(source, file.stamp)
            if known and known.home:
                known = self._unchanged(known.home, self._stamp(known.home))
            if known:
                unchanged.add(known)
                for name in known.looked_at:
                    if name.startswith(GROUP):
                        unchanged.add(self._known[name])
            else:
                changed.append(file)
        return changed, unchanged

    def remember(self, finished: list[Finished]) -> None:
        writer = self._writer
        rows = (
            {
                "source": file.source,
                "fingerprint": file.stamp + self._options,
                "events": writer.events_by_source[file.source],
                "run_ids": sorted(writer.runs_by_source.get(file.source, ())),
                "neighbours": file.neighbours or None,
                "home": file.home,
            }
            for file in finished
        )
        writer.connection.execute(f"insert into _files {rows_query(_COLUMNS)}", as_rows(rows))

    def drop_unused_groups(self) -> None:
        if any(source.startswith(GROUP) for source in self._known):
            self._writer.connection.execute(
                "delete from _files where starts_with(source, ?) "
                "and source not in (select unnest(json_keys(neighbours)) from _files)",
                [GROUP],
            )

    def _unchanged(self, source: str, stamped: str | None) -> Known | None:
        known = self._known.get(source)
        if not (stamped and known and known.fingerprint == stamped + self._options):
            return None
        return known if self._has_same_neighbours(known) else None

    def _has_same_neighbours(self, known: Known) -> bool:
        return all(
            self._is_same_group(name) if name.startswith(GROUP) else self._stamp(name) == then
            for name, (then, _) in known.looked_at.items()
        )

    def _check_group(self, name: str) -> bool:
        return name in self._known and self._has_same_neighbours(self._known[name])
