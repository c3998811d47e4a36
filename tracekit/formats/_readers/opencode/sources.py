"""The places in which OpenCode keeps sessions. Each gives them in the shape of an export."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from tracekit.formats import BadRecord, Log
from tracekit.formats.documents import documents, files_under, side_document
from tracekit.formats.fields import Record, as_record, section, word

_PRINTED = ("step_start", "step_finish", "text", "reasoning", "tool_use", "error")


def is_export(log: Log) -> bool:
    return "messages" in log.first and str(section(log.first, "info").get("id")).startswith("ses_")


def is_output(log: Log) -> bool:
    return log.first.get("type") in _PRINTED and {"sessionID", "timestamp"} <= log.first.keys()


def is_database(log: Log) -> bool:
    is_named = log.name.startswith("opencode") and log.name.endswith(".db")
    return is_named and log.start.startswith(b"SQLite format")


def storage_of(log: Log) -> Log | None:
    """Up to version 1.1, each session, message and part is a file in `storage`."""
    if not log.name.startswith(("ses_", "msg_", "prt_")) or "id" not in log.first:
        return None
    above = [folder.name for folder in log.path.absolute().parents][:5]
    return log.neighbour("../" * above.index("storage")) if "storage" in above[2:] else None


def sessions(log: Log) -> Iterator[Record]:
    if log.path.is_dir():
        yield from _in_storage(log)
    elif is_database(log):
        yield from _in_database(log)
    elif is_output(log):
        yield from _in_output(log)
    else:
        yield from (document for document, _ in documents(log, "messages"))


def _in_storage(storage: Log) -> Iterator[Record]:
    def records(folder: str | Path, depth: int = 0) -> Iterator[Record]:
        for file in files_under(storage, folder, depth=depth):
            if record := side_document(file):
                yield record
            else:
                file.reject("is not a whole JSON object")

    is_early = storage.neighbour("session/info") is not None
    for info in records("session/info") if is_early else records("session", depth=1):
        session = Path(str(info.get("id"))).name
        root, parts = ("session", f"session/part/{session}") if is_early else (".", "part")
        messages = [
            {"info": each, "parts": list(records(Path(parts, Path(str(each.get("id"))).name)))}
            for each in records(Path(root, "message", session))
        ]
        yield {"info": info, "messages": messages}


def _in_database(log: Log) -> Iterator[Record]:
    import sqlite3

    # Its latest rows are there, so a change to that file is one to the database.
    log.neighbour(f"{log.name}-wal")
    try:
        with closing(sqlite3.connect(f"{log.path.absolute().as_uri()}?mode=ro", uri=True)) as db:
            db.row_factory = sqlite3.Row

            def rows(table: str, session: str) -> Iterator[Record]:
                query = f"select * from {table} where session_id = ? order by id"
                return (dict(row) | as_record(row["data"]) for row in db.execute(query, [session]))

            for info in map(dict, db.execute("select * from session").fetchall()):
                parts: dict[str, list[Record]] = {}
                for part in rows("part", info["id"]):
                    parts.setdefault(part["message_id"], []).append(part)
                messages = [
                    {"info": each, "parts": parts.get(each["id"], [])}
                    for each in rows("message", info["id"])
                ]
                info |= {"parentID": info["parent_id"], "time": {"created": info["time_created"]}}
                yield {"info": info, "messages": messages}
    except sqlite3.Error as problem:
        raise BadRecord(f"is no database of OpenCode's that can be read ({problem})") from None


def _in_output(log: Log) -> Iterator[Record]:
    """`opencode run --format json` prints the replies' parts, and neither prompt nor model."""
    found: dict[str | None, dict[str | None, Record]] = {}
    for event in log.printed():
        part, at = section(event, "part"), event.get("timestamp")
        if part or event.get("error"):
            messages = found.setdefault(word(event, "sessionID"), {})
            name = word(part, "messageID") or str(at)
            info = {"id": name, "role": "assistant", "error": event.get("error")}
            message = messages.setdefault(
                name, {"info": info | {"time": {"created": at}}, "parts": []}
            )
            message["info"]["time"]["completed"] = at
            message["parts"] += [part] if part else []
    for session, messages in found.items():
        yield {"info": {"id": session}, "messages": list(messages.values())}
