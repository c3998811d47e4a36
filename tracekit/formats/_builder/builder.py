"""The run builder. A reader says what happened, and this gives it ids, parents and an order."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from tracekit.formats._builder.claims import Claims
from tracekit.formats._builder.entries import present
from tracekit.formats._builder.naming import Names, Naming
from tracekit.formats._builder.run import Run
from tracekit.formats._io.blocks import BadRecord
from tracekit.formats._io.json_text import read_records
from tracekit.formats._io.log import Log
from tracekit.formats._io.mapping import as_block, as_items
from tracekit.formats.fields import Record, encode


class RunBuilder:
    def __init__(
        self,
        log: Log,
        name: str,
        version: int,
        scorer: str | None,
        claims: Callable[[], Claims],
        read_into: Callable[[Run, Log], None] = lambda run, log: None,
    ) -> None:
        self.scorer = scorer
        """The scorer that the user chose to decide, where a log has several."""
        self._log = log
        self._claims = claims
        self._read_into = read_into
        self._reader: Record = {"format": name, "version": version}
        self._naming = Naming(log, name)
        self._has_begun = False

    @contextmanager
    def run(
        self,
        key: object = None,
        *,
        identity: object = None,
        content: object = None,
        opening: object = None,
        task: str | int | None = None,
        trial: int | None = None,
        architecture: str | None = None,
        model: str | None = None,
        dataset: str | None = None,
        prompt: str | None = None,
        labels: Mapping[str, Any] | None = None,
    ) -> Iterator[Run]:
        """A run, which is stored when the block ends. An error in the block costs only this run.

        `key` tells it from the other runs of this log; without one, its record's content does.
        `identity` tells it from every other run anywhere, and lets it be found again when its log
        has been written anew. A later reading of a run adds to it or corrects it.

        A file that is one run and has no id gives its `content`, so that a copy is the same run
        wherever it lies, and its `opening`, which stays the same while it grows.
        """
        self._has_begun = True
        names = self._naming.next(key, identity, content, opening)
        run = Run(partial(self._claim, names.lasting_id or names.run_id))
        run.task, run.trial, run.architecture, run.model = task, trial, architecture, model
        run.dataset, run.prompt, run.labels = dataset, prompt, dict(labels or {})
        run.framework = str(self._reader["format"])
        line = self._log.line
        named = next((each for each in (task, key, identity) if each is not None), None)
        with self._log.guard(None if named is None else str(named)):
            yield run
            if not run._discarded:
                self._store(run, names, line)

    def read_into(self, run: Run, log: Log) -> bool:
        """For a harness: reads an agent's own log into `run`, by whichever other format knows it.

        The run keeps its names, times, grades and ending. Returns whether the log had any agent.
        """
        agents = len(run._agents)
        self._read_into(run, log)
        return len(run._agents) > agents

    def events(self, events: Iterable[Record | BadRecord]) -> None:
        """For a format that has ids and parents of its own: tracekit events, as they are.

        A `BadRecord(reason, raw)` among them becomes a reject.
        """
        self._has_begun = True
        for item in as_items(events, self._log.line):
            self._log._emit(item)

    def events_as_written(self) -> None:
        """For a log whose records are tracekit events already. They are not parsed on the way."""
        self._has_begun = True
        for item in read_records(self._log._chunks()):
            self._log._emit(item)
        self._log._report_damage()

    def _claim(self, holder: str, name: str, free: bool, forked_at: str) -> bool:
        return self._claims().claim(holder, name, free, forked_at)

    def _store(self, run: Run, names: Names, line: int) -> None:
        events: list[Record] = [
            {
                "event_id": entry.event_id,
                "parent_event_id": entry.parent and entry.parent.event_id,
                "event_type": entry.event_type,
                "timestamp": entry.at,
                "payload": present(entry.payload),
                "metadata": {"run_id": names.run_id, "seq": seq}
                | ({"source_id": entry.source_id} if entry.source_id else {}),
            }
            for seq, entry in enumerate(run._finished())
        ]
        texts = list(map(encode, events))
        digest = hashlib.sha256(b"".join(texts)).hexdigest()[:20]
        marks = {"digest": digest, "lasting_id": names.lasting_id, "opening_id": names.opening_id}
        reading = self._reader | present(marks | {"forked_at": run.forked_at})
        holder = names.lasting_id or names.run_id
        if run._claims and (forks := self._claims().taken_from.pop(holder, None)):
            reading["takes_from"] = sorted(forks)
        if names.opening_id and not (self._log.is_whole and run._has_ended):
            reading["is_partial"] = True
        events[0]["metadata"]["reading"] = reading
        texts[0] = encode(events[0])
        # One block, since a reading is merged with another only as a whole.
        for item in as_block(texts, line):
            self._log._emit(item)
