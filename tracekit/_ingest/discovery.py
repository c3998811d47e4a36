"""Finds the files that an ingest's paths stand for."""

import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import IO, NamedTuple

from tracekit._export import EXPORT_MANIFEST
from tracekit._ingest.in_memory import InMemory, Source
from tracekit._sql import source_name as source_name
from tracekit.errors import TracekitError
from tracekit.formats._internal import stamp_of

StrPath = str | os.PathLike[str]

STDIN = "-"
_GRADES_NAMES = ("summary.json", "grades.csv")
_TASKS_NAME = "tasks.toml"


class TraceFile(NamedTuple):
    path: str
    size: int
    # Changes whenever the content may have. None for a pipe, which is always read.
    stamp: str | None
    named: bool


@dataclass
class Inputs:
    traces: list[TraceFile] = field(default_factory=list)
    grades: list[Path] = field(default_factory=list)
    tasks: list[Path] = field(default_factory=list)
    exports: list[Path] = field(default_factory=list)
    in_memory: dict[str, bytes] = field(default_factory=dict)

    def stream(self, path: str) -> IO[bytes] | None:
        return io.BytesIO(self.in_memory[path]) if path in self.in_memory else None


def discover(paths: Iterable[Source]) -> Inputs:
    inputs = Inputs()
    files: dict[str, TraceFile] = {}
    for path in paths:
        if isinstance(path, InMemory):
            inputs.in_memory[path.name] = path.data
            files[path.name] = TraceFile(path.name, len(path.data), None, named=True)
            continue
        for file in _files_of(os.fspath(path)):
            files.setdefault(file.path, file)
    for file in files.values():
        if (name := os.path.basename(file.path).lower()) in _GRADES_NAMES:  # noqa: PTH119
            inputs.grades.append(Path(file.path))
        elif name == _TASKS_NAME:
            inputs.tasks.append(Path(file.path))
        elif name == EXPORT_MANIFEST:
            inputs.exports.append(Path(file.path).parent)
        else:
            inputs.traces.append(file)
    # A shell's DIR/* names an export's own files beside its manifest.
    if exports := tuple(f"{folder}{os.sep}" for folder in inputs.exports):
        inputs.traces = [file for file in inputs.traces if not file.path.startswith(exports)]
    return inputs


def is_note_file(name: str) -> bool:
    return name.lower() in (*_GRADES_NAMES, _TASKS_NAME)


def _files_of(given: str) -> Iterator[TraceFile]:
    path = Path(given).expanduser()
    try:
        if given == STDIN:
            yield TraceFile(STDIN, 0, None, named=True)
        elif path.is_dir():
            yield from _walk(str(path.resolve()), set())
        elif path.is_file():
            stat = path.stat()
            yield TraceFile(
                str(path.parent.resolve() / path.name), stat.st_size, stamp_of(stat), named=True
            )
        else:
            path.stat()
            yield TraceFile(given, 0, None, named=True)
    except OSError as problem:
        raise TracekitError(
            f"Cannot read {problem.filename or given}: {problem.strerror}. Nothing was stored."
        ) from None


def _walk(folder: str, visited: set[str]) -> Iterator[TraceFile]:
    if folder in visited:
        return
    visited.add(folder)
    names = sorted(name for name in os.listdir(folder) if name[0] != ".")  # noqa: PTH208
    start = os.path.join(folder, "")  # noqa: PTH118 (pathlib costs more than the system's calls)
    for name in [EXPORT_MANIFEST] if EXPORT_MANIFEST in names else names:
        path = start + name
        try:
            stat = os.stat(path)  # noqa: PTH116
        except FileNotFoundError:
            continue  # A link to nothing.
        if S_ISREG(stat.st_mode):
            yield TraceFile(path, stat.st_size, stamp_of(stat), False)
        elif S_ISDIR(stat.st_mode) and not name.endswith(".spool"):
            yield from _walk(os.path.realpath(path), visited)
