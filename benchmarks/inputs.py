"""The benchmarks' input: a sweep, copied with fresh ids until it has enough events."""

import os
import random
import re
import shutil
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

from tracekit.runner import sweep

_UUID = re.compile(rb"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")
_RUN_ID = re.compile(rb'(?<="run_id":)( ?"[^"]+")')


class Sweep:
    """The real sweep if TRACEKIT_CORPUS names it, else simulated runs."""

    def __init__(self, scratch: Path) -> None:
        self._chance = random.Random(0)
        if corpus := os.environ.get("TRACEKIT_CORPUS"):
            self.name, folder = "the corpus sweep", Path(corpus, "agent-arena")
            self._tasks: Path | None = Path(corpus, "agent-arena.tasks.toml")
            ids = _UUID
        else:
            self.name, folder = "simulated runs", scratch / "simulated"
            sweep(folder, trials=10, seed=0)
            self._tasks, ids = None, _RUN_ID
        self._quote = b"" if corpus else b'"'
        # Split so that the odd pieces are the ids.
        self._traces = [ids.split(path.read_bytes()) for path in sorted(folder.rglob("*.jsonl"))]

    def write(self, folder: Path, events: int, files: int | None = None) -> Path:
        """That many events, in that many files, or else one file a run."""
        folder.mkdir()
        for number, run in enumerate(self._runs(events)):
            with (folder / f"{number % files if files else number}.jsonl").open("ab") as file:
                file.write(run)
        if self._tasks:
            shutil.copyfile(self._tasks, folder / "tasks.toml")
        return folder

    def _runs(self, events: int) -> Iterator[bytes]:
        for pieces in cycle(self._traces):
            fresh = {old: self._fresh_id() for old in dict.fromkeys(pieces[1::2])}
            run = b"".join(fresh.get(piece, piece) for piece in pieces)
            yield run
            events -= run.count(b"\n")
            if events <= 0:
                return

    def _fresh_id(self) -> bytes:
        digits = self._chance.randbytes(16).hex().encode()
        parts = (digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:])
        return self._quote + b"-".join(parts) + self._quote
