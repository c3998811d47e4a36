"""Saving and removing users' own detectors."""

from pathlib import Path

from tracekit._analysis.detect import Detector, saved
from tracekit._database import Database
from tracekit._ingest.noting import add_notes
from tracekit._notes.note import Note
from tracekit.errors import TracekitError

_SOURCE = "detect"


def save(database: Database, detector: Detector) -> None:
    add_notes(database, [Note("detector", {"sql": detector.sql}, subject=detector.name)], _SOURCE)


def remove(database: Database, name: str) -> None:
    with database.read() as connection:
        names = [row["name"] for row in saved(connection).fetched(connection).rows]
    found = name if name in names else Path(name).stem
    if found not in names:
        known = f"They are {', '.join(names)}." if names else "There are none."
        raise TracekitError(f"No saved detector is called {name!r}. {known}")
    add_notes(database, [Note("detector", {}, subject=found)], _SOURCE)
