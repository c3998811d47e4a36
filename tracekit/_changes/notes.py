"""Writing a reader's notes, and withdrawing them."""

import re
import secrets
from datetime import UTC, datetime

from tracekit._analysis.run_ids import find_run
from tracekit._database import Database
from tracekit._events import as_text
from tracekit._notes.note import Note
from tracekit._sql import scalar
from tracekit.errors import TracekitError

_SOURCE = "tracekit note"
_MOST_TEXT_CHARS = 20_000
_MOST_TAG_CHARS = 80


def note(
    database: Database,
    run: str,
    text: str | None = None,
    tag: str | None = None,
    event: str | None = None,
    verdict: str | None = None,
    withdraw: str | None = None,
    turn: str | None = None,
    note_id: str | None = None,
) -> None:
    """Writes a note or withdraws one. With a run alone, it does neither.

    `turn` is a `messages.seq`. It tells apart the messages that one event carries. A page gives
    its notes their `note_id`, so that one that it sends again counts once.
    """
    writes = any(part is not None for part in (text, tag, event, verdict))
    if writes and withdraw is not None:
        raise TracekitError("A withdrawal takes only the note's id. Write a new note afterwards.")
    if writes:
        _write(database, run, text, tag, event, verdict, turn, note_id)
    elif withdraw is not None:
        _withdraw(database, run, withdraw)


def agents_note(
    database: Database, run: str, text: str | None, tag: str | None, event: str | None
) -> None:
    """The mark is part of the text and of the tag, so no face, query or export can lose it."""
    text, tag = (text or "").strip(), (tag or "").strip().removeprefix("agent:")
    note(database, run, text and f"(by an agent) {text}", tag and f"agent:{tag}", event)


def _write(
    database: Database,
    run: str,
    text: str | None,
    tag: str | None,
    event: str | None,
    verdict: str | None,
    turn: str | None,
    note_id: str | None,
) -> None:
    text, tag = as_text(text or "").strip(), " ".join(as_text(tag or "").split())
    if not text and not tag and verdict is None:
        raise TracekitError("The note is empty. Give it a text, a tag or a verdict.")
    for name, value, most in (("text", text, _MOST_TEXT_CHARS), ("tag", tag, _MOST_TAG_CHARS)):
        if len(value) > most:
            raise TracekitError(f"A note's {name} has at most {most:,} characters. Shorten it.")
    if verdict not in ("pass", "fail", None):
        raise TracekitError(f"A corrected verdict is pass or fail, not {verdict!r}.")
    if note_id is not None and not re.fullmatch("[0-9a-f]{8}", note_id):
        raise TracekitError("A note's id is 8 hexadecimal digits.")
    with database.read() as connection:
        run_id = find_run(connection, run)
        query = "select exists (from notes where run_id = ? and tag = ?)"
        is_repeat = scalar(connection, query, [run_id, tag])
        query = "select exists (from event_tree where run_id = ? and event_id = ?)"
        if event is not None and not scalar(connection, query, [run_id, event]):
            raise TracekitError(
                f"Run {run_id} has no event {event!r}. `tracekit tree RUN --events` lists them."
            )
    if is_repeat and not (text or verdict) and (note_id or not event):
        return
    # A program may file several remarks under one tag. A page offers a tag as a mark on the run.
    if is_repeat and note_id:
        tag = ""
    body = {
        # A row's number in the store changes with an export, so a note carries its own name.
        "id": note_id or secrets.token_hex(4),
        "text": text or None,
        "tag": tag or None,
        "event_id": event,
        "turn": int(turn[:18]) if event and turn and turn.isdecimal() else None,
        "passed": verdict and verdict == "pass",
        "written_at": datetime.now(UTC).isoformat(),
    }
    _append(database, run_id, {key: value for key, value in body.items() if value is not None})


def _withdraw(database: Database, run: str, note_id: str) -> None:
    with database.read() as connection:
        run_id = find_run(connection, run)
        query = "select exists (from notes where run_id = ? and note_id = ?)"
        if not scalar(connection, query, [run_id, note_id]):
            raise TracekitError(
                f"Run {run_id} has no note {note_id!r}. `tracekit note RUN` lists its notes."
            )
    _append(database, run_id, {"withdraws": note_id})


def _append(database: Database, run_id: str, body: dict[str, object]) -> None:
    from tracekit._ingest.noting import add_notes

    add_notes(database, [Note("note", body, run_id)], _SOURCE)
