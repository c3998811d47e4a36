"""Finds the job's trace files and reads its grades, specs and prices, on the driver."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote, urlsplit

from tracekit._ingest.discovery import StrPath, TraceFile, discover, is_note_file
from tracekit._ingest.noting import NoteFile, read_note_files
from tracekit._ingest.options import IngestOptions
from tracekit._spark.session import Session
from tracekit._spark.storage import Entry, HadoopFolder, has_scheme, local_matches, local_path
from tracekit.errors import TracekitError
from tracekit.formats._internal import registry


@dataclass(frozen=True)
class JobInputs:
    # In the order in which an ingest would read them.
    traces: list[TraceFile]
    note_files: list[NoteFile]


def find_inputs(
    session: Session, paths: Iterable[StrPath], out: str, options: IngestOptions
) -> JobInputs:
    """`out` is passed over."""
    with TemporaryDirectory(prefix="tracekit-") as scratch:
        stand_ins = _StandIns(session, Path(scratch).resolve())
        try:
            inputs = discover([each for path in paths for each in stand_ins.of_traces(path)])
            grades, tasks, prices = (
                list(map(stand_ins.of_notes, named))
                for named in (options.grades, options.tasks, options.prices)
            )
            local = replace(options, grades=grades, tasks=tasks, prices=prices)
            note_files = read_note_files(inputs, local)
        except TracekitError as problem:
            raise TracekitError(stand_ins.restored(str(problem))) from None
    for export in (stand_ins.restored(str(folder)) for folder in inputs.exports):
        if export != out:
            raise TracekitError(
                f"{export} is an export, and the Spark job reads trace files. Name those, "
                "or load the export with `tracekit ingest`."
            )
    if pipes := [file.path for file in inputs.traces if file.stamp is None]:
        raise TracekitError(f"Spark cannot read {pipes[0]}, which is no file. Save it to one.")
    noted = {file.source for file in note_files}
    traces = [stand_ins.trace(file) for file in inputs.traces if file.path not in noted]
    if not traces:
        raise TracekitError(
            f"There are no trace files. The known formats are {registry.format_names()}."
        )
    return JobInputs(traces, list(map(stand_ins.note_file, note_files)))


class _StandIns:
    """A local copy of the remote folders, in which each trace file is empty.

    Ingest's own code then decides which files count, in what order, and which a grade means.
    """

    def __init__(self, session: Session, root: Path) -> None:
        self._session = session
        self._root = root
        self._sizes: dict[str, int] = {}
        self._systems: dict[str, str] = {}

    def of_traces(self, path: StrPath) -> list[str]:
        if (local := local_path(self._session, os.fspath(path))) is not None:
            return local_matches(local)
        return self._remote(os.fspath(path), whole=False)

    def of_notes(self, path: StrPath) -> str:
        """Without a scheme, a file that the user names for its notes is on this machine."""
        name = os.fspath(path)
        if not has_scheme(name):
            return name
        if (local := local_path(self._session, name)) is not None:
            return local
        first, *others = self._remote(name, whole=True)
        if others:
            raise TracekitError(f"{name} matches several files. Name each by itself.")
        return first

    def restored(self, text: str) -> str:
        for stand_in, system in self._systems.items():
            text = text.replace(f"{stand_in}/", f"{system}/")
        return text

    def trace(self, file: TraceFile) -> TraceFile:
        size = self._sizes.get(file.path, file.size)
        return file._replace(path=self.restored(file.path), size=size)

    def note_file(self, file: NoteFile) -> NoteFile:
        notes = [
            replace(note, subject=note.subject and self.restored(note.subject))
            for note in file.notes
        ]
        return replace(file, source=self.restored(file.source), notes=notes)

    def _remote(self, path: str, *, whole: bool) -> list[str]:
        try:
            entries = HadoopFolder(self._session, path).matches()
            if not entries:
                raise OSError("No such file or directory")
            return [self._add(entry, whole=whole) for entry in entries]
        except OSError as problem:
            raise TracekitError(f"Cannot read {path}: {problem}. Nothing was written.") from None

    def _add(self, entry: Entry, *, whole: bool) -> str:
        parts = urlsplit(entry.uri)
        system = f"{parts.scheme}://{parts.netloc}" if parts.netloc else f"{parts.scheme}:"
        top = self._root / quote(system, safe="")
        self._systems[str(top)] = system
        place = top / entry.uri.removeprefix(system).lstrip("/")
        if entry.size is None:
            place.mkdir(parents=True, exist_ok=True)
            for child in HadoopFolder(self._session, entry.uri).children():
                if not child.uri.rpartition("/")[2].startswith("."):
                    self._add(child, whole=False)
        else:
            place.parent.mkdir(parents=True, exist_ok=True)
            place.touch()
            self._sizes[str(place)] = entry.size
            if whole or is_note_file(place.name):
                place.write_bytes(HadoopFolder(self._session, entry.uri).read(""))
        return str(place)
