"""What a grades file, a task spec or a price list is read into."""

import difflib
import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tracekit.errors import TracekitError
from tracekit.formats import MAX_RECORD_BYTES
from tracekit.formats._internal import text_encoding
from tracekit.formats.fields import Record


@dataclass(frozen=True)
class Note:
    """A row for the store's `_notes`; see schemas/store.sql."""

    kind: str
    body: Record
    run_id: str | None = None
    subject: str | None = None
    line: int | None = None


def stamped(kind: str, body: Record, run_id: str | None, subject: str) -> Note:
    """With the time, so that a note that is made again after a removal counts as new."""
    return Note(kind, body | {"written_at": datetime.now(UTC).isoformat()}, run_id, subject)


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_RECORD_BYTES + 1)
    except OSError as problem:
        raise TracekitError(f"Cannot read {path}: {problem.strerror}.") from None
    if len(data) > MAX_RECORD_BYTES:
        raise TracekitError(
            f"{path} is larger than the limit of {MAX_RECORD_BYTES // 2**20} MiB. Split it."
        )
    return data


def read_text(path: Path) -> str:
    data = read_bytes(path)
    return data.decode(text_encoding(data), "replace")


def read_toml(path: Path) -> Record:
    try:
        return tomllib.loads(read_bytes(path).decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise TracekitError(f"{path} is not UTF-8. Save it as UTF-8, as TOML requires.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as problem:
        raise TracekitError(f"{path} is not valid TOML: {problem}.") from None


def checked_table(value: Any, where: str, keys: Collection[str] | None = None) -> Record:
    """`value`, once it is seen to be a TOML table that has none but the given keys."""
    if not isinstance(value, dict):
        raise TracekitError(f"{where} must be a table.")
    for key in value:
        if keys is not None and key not in keys:
            close = difflib.get_close_matches(key, keys, n=1)
            hint = f"Did you mean `{close[0]}`?" if close else f"The keys are {', '.join(keys)}."
            raise TracekitError(f"{where} has the unknown key `{key}`. {hint}")
    return value
