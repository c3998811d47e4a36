"""The bytes and the text of one file, unpacked and decoded as far as they are whole."""

import io
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from tempfile import TemporaryFile
from typing import IO, cast

from tracekit.formats._io.blocks import BLOCK_BYTES, MAX_DOCUMENT_BYTES, BadRecord, Reject
from tracekit.formats._io.packed import DAMAGE, PACKED_STARTS, Allowance, Unpacked, zip_members

Opener = Callable[[], IO[bytes]]

TOO_LARGE = f"larger than the limit of {MAX_DOCUMENT_BYTES // 2**20} MiB"


class Source:
    def __init__(self, opener: Opener) -> None:
        self.opener = opener
        self._whole_text: str | None = None
        self._faults: list[Reject] = []
        self._allowance = Allowance(opener)

    def take_damage(self) -> list[Reject]:
        """What the last reading had to leave out."""
        faults, self._faults = self._faults, []
        return list(dict.fromkeys(faults))

    @contextmanager
    def open(self) -> Iterator[io.BufferedReader]:
        with self.opener() as packed:
            start = packed.read(4)
            packed.seek(0)
            if start.startswith(PACKED_STARTS):
                unpacked = Unpacked(packed, start, self._allowance, self._damaged)
                yield io.BufferedReader(unpacked)
            else:
                yield cast(io.BufferedReader, packed)

    def chunks(self) -> Iterator[str]:
        if self._whole_text is not None:
            yield self._whole_text
            return
        with self.open() as stream:
            encoding = json.detect_encoding(stream.peek(4)[:4])
            # Bytes that are not UTF-8 are kept, so that the record that holds them can be named.
            errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
            text = io.TextIOWrapper(stream, encoding, errors)
            chunk = text.read(BLOCK_BYTES)
            if len(chunk) < BLOCK_BYTES and not self._faults:
                self._whole_text = chunk
            while chunk:
                yield chunk
                chunk = text.read(BLOCK_BYTES)

    @contextmanager
    def members(self) -> Iterator[list[tuple[str, Opener]]]:
        with self._seekable() as stream:
            members = zip_members(stream, stream.seek(0, os.SEEK_END), self._damaged)
            yield [(name, partial(_open_member, size, opener)) for name, size, opener in members]

    @contextmanager
    def _seekable(self) -> Iterator[IO[bytes]]:
        with self.open() as stream:
            if stream.seekable():
                yield stream
                return
            with TemporaryFile() as copy:
                shutil.copyfileobj(stream, copy)
                copy.flush()
                yield copy

    def _damaged(self, reason: str) -> None:
        self._faults.append(Reject(None, reason))


def _open_member(size: int, opener: Opener) -> IO[bytes]:
    if size > MAX_DOCUMENT_BYTES:
        raise BadRecord(f"has a member {TOO_LARGE}")
    try:
        with opener() as member:
            return io.BufferedReader(cast(io.RawIOBase, io.BytesIO(member.read(size + 1))))
    except (*DAMAGE, RuntimeError) as problem:
        raise BadRecord(f"has a damaged member ({problem})") from None
