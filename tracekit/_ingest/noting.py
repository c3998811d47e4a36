"""Brings notes into a store: grades files, specs and prices, and those that a command makes."""

import os
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from tracekit._ingest.discovery import Inputs, TraceFile, source_name
from tracekit._ingest.log import LogWriter
from tracekit._ingest.options import IngestOptions
from tracekit._ingest.redacting import redactor_for_notes
from tracekit._notes.gold_patches import is_data_set, read_gold_patches
from tracekit._notes.grade_keys import pin_keys
from tracekit._notes.grades import NotGrades, parse_grades, read_grades
from tracekit._notes.note import Note
from tracekit._notes.prices import read_prices
from tracekit._notes.task_specs import read_task_specs
from tracekit._sql import as_rows, queries, rows_query
from tracekit._store.file import StoreFile, transaction
from tracekit.formats._internal import Reject


@dataclass(frozen=True)
class NoteFile:
    source: str
    notes: list[Note]
    rejects: list[Reject]
    named: bool


def read_note_files(inputs: Inputs, options: IngestOptions) -> list[NoteFile]:
    """Those found in folders, then those that the user named, which therefore win."""
    files = []
    for found, named, read in (
        (inputs.tasks, options.tasks, _read_tasks),
        ([], options.prices, lambda path: (read_prices(path), [])),
        (inputs.grades, options.grades, read_grades),
    ):
        given = [Path(path).expanduser().absolute() for path in named]
        for path in [*(path for path in found if path not in given), *given]:
            try:
                files.append(NoteFile(source_name(path.resolve()), *read(path), path in given))
            except NotGrades:
                # Other tools write a summary.json too.
                if path in given or path.suffix.lower() != ".json":
                    raise
                inputs.traces.append(TraceFile(str(path), 0, "", named=False))
    for name, data in options.graded_rows:
        files.append(NoteFile(name, *parse_grades(data.decode(), Path(name)), named=True))
    return files


def _read_tasks(path: Path) -> tuple[list[Note], list[Reject]]:
    return read_gold_patches(path) if is_data_set(path) else (read_task_specs(path), [])


def add_notes(database: StoreFile, notes: list[Note], source: str) -> None:
    """Appends the notes, and derives again what they bear on."""
    database.require()
    with database.write() as connection, transaction(connection):
        writer = LogWriter(connection, database.memory_limit, redactor_for_notes(connection))
        writer.append_notes(source, notes, insist=True)
        writer.derive()


def names_bare_files(file: NoteFile) -> bool:
    """Such a file has to wait until the trace files that it could mean are known."""
    return any(
        note.kind == "grade" and note.subject and os.sep not in note.subject for note in file.notes
    )


def store_note_files(writer: LogWriter, files: Iterable[NoteFile]) -> int:
    """Returns how many grades said something new."""
    grades = 0
    for file in files:
        writer.clear([file.source], "_rejects")
        writer.append_rejects((file.source, reject) for reject in file.rejects)
        added = writer.append_notes(file.source, file.notes, insist=file.named)
        grades += added if added and file.notes[0].kind == "grade" else 0
    return grades


def pin_grade_keys(writer: LogWriter, sources: Collection[str]) -> set[str]:
    """Ties to their runs the grades that name a prefix, or a task and trial.

    Those of `sources` that could mean several runs are rejected, and their keys returned.
    """
    pinned, ambiguous = pin_keys(writer.connection)
    for source, notes in pinned.items():
        writer.append_notes(source, notes, insist=False)
    writer.derive()
    ours = {place: reason for place, reason in ambiguous.items() if place[0] in sources}
    writer.append_rejects(
        (source, Reject(None, f"has a grade for {key}, which {reason}", key))
        for (source, key), reason in ours.items()
    )
    return {key for _, key in ours}


def with_bare_names_pinned(
    writer: LogWriter, files: list[NoteFile], trace_files: Callable[[], list[str]]
) -> list[NoteFile]:
    """`trace_files` gives the sources of all stored events."""
    if not files:
        return []
    writer.connection.execute(queries.text("macros/values"))
    query = f"with _sources as ({rows_query({'source': 'varchar'})})\n"
    found = writer.connection.execute(
        query + queries.text("load/files_by_name"),
        as_rows({"source": source} for source in trace_files()),
    )
    paths = dict(found.fetchall())
    return [_pinned(file, paths) for file in files]


def _pinned(file: NoteFile, paths: dict[str | None, list[str | None]]) -> NoteFile:
    notes, rejects = [], list(file.rejects)
    for note in file.notes:
        first, *others = paths.get(note.subject, [note.subject])
        if others:
            reason = f"could mean {first} or {others[0]}. Give the file's path, or a run_id"
            rejects.append(Reject(note.line, reason, note.subject))
        else:
            notes.append(replace(note, subject=first))
    return replace(file, notes=notes, rejects=rejects)
