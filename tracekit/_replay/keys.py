"""Keeps the user's key out of what a trial's program is sent, and of the files it leaves."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tracekit.recorder._answers import Json
from tracekit.recorder._secrets import Secrets

# The fields of a streamed event whose pieces the client joins.
_PIECES = ("delta", "content", "arguments", "reasoning", "reasoning_content", "refusal")


class StreamFilter:
    """A key may come back in pieces, so events wait while their text could be the start of one."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._waiting: list[tuple[bytes, Json]] = []

    def take(self, event: bytes, data: Json, *, is_last: bool) -> bytes:
        """What can be sent on now."""
        self._waiting.append((event, data))
        pieces = [piece for _, each in self._waiting for piece in _pieces(each)]
        text = "".join(holder[field] for holder, field in pieces)
        cut = self._secrets.cut(text)
        if not is_last and self._secrets.may_be_cut_off(cut):
            return b""
        waiting, self._waiting = self._waiting, []
        if cut != text:
            for number, (holder, field) in enumerate(pieces):
                holder[field] = "" if number else cut
            waiting = [(_with_data(*each), {}) for each in waiting]
        sent = b"".join(event for event, _ in waiting)
        return self._secrets.cut(sent.decode(errors="replace")).encode()


@contextmanager
def keys_cut_afterwards(folder: Path, secrets: Secrets) -> Iterator[None]:
    """A program may find the key by itself, as in a .env file, and print it."""
    try:
        yield
    finally:
        for path in folder.rglob("*"):
            if path.is_file() and not path.is_symlink():
                text = path.read_bytes().decode("latin-1")
                if (cut := secrets.cut(text)) != text:
                    path.write_bytes(cut.encode("latin-1"))


def _pieces(value: Any) -> Iterator[tuple[Json, str]]:
    if isinstance(value, list):
        for each in value:
            yield from _pieces(each)
    elif isinstance(value, dict) and not str(value.get("type")).endswith((".done", ".completed")):
        for field, each in value.items():
            is_piece = field in _PIECES and isinstance(each, str) and each
            yield from [(value, field)] if is_piece else _pieces(each)


def _with_data(event: bytes, data: Json) -> bytes:
    if not data:
        return event
    names = [line + b"\n" for line in event.splitlines() if line.startswith(b"event:")]
    return b"".join(names) + f"data: {json.dumps(data)}\n\n".encode()
