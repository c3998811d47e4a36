"""Compressed files and zip archives, read as far as they are whole and within a limit."""

import gzip
import io
import mmap
import os
import struct
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO, Any

from tracekit.formats._io.blocks import BLOCK_BYTES, BadRecord

if sys.version_info >= (3, 14):
    import zipfile

    from compression import zstd
else:
    from backports import zstd
    from backports.zstd import zipfile

ZIP = b"PK\x03\x04"
DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError, zipfile.BadZipFile)
_UNPACKERS: dict[bytes, tuple[str, Callable[[IO[bytes]], Any]]] = {
    b"\x1f\x8b": ("gzip", lambda stream: gzip.GzipFile(fileobj=stream)),
    b"\x28\xb5\x2f\xfd": ("zstd", zstd.ZstdFile),
    # pzstd starts with a frame that holds no data.
    b"\x50\x2a\x4d\x18": ("zstd", zstd.ZstdFile),
}
PACKED_STARTS = tuple(_UNPACKERS)
_ALWAYS_ALLOWED = 2 * 2**30
_MOST_RATIO = 200
_OVER_THE_LIMIT = (
    f"unpacks to more than the limit of {_ALWAYS_ALLOWED // 2**30} GiB or {_MOST_RATIO} times its "
    "size, whichever is more. Unpack it yourself if that is right"
)
_LOCAL_HEADER = struct.Struct("<4s2xHH4xIIIHH")


class Allowance:
    """Whether a compressed file stays within the limit. Only a suspect one is measured, once."""

    def __init__(self, opener: Callable[[], IO[bytes]]) -> None:
        self._opener = opener
        self._is_kept: bool | None = None

    def covers(self, unpacked: int, packed: int) -> bool:
        """`unpacked` bytes have come of `packed` ones so far."""
        if self._is_kept is None and unpacked > max(_MOST_RATIO * packed, BLOCK_BYTES):
            self._is_kept = self._measure()
        return self._is_kept is not False

    def _measure(self) -> bool:
        """Unpacking alone is many times quicker than parsing what comes of it."""
        with self._opener() as stream, suppress(*DAMAGE):
            start, left = stream.read(4), _limit(stream.seek(0, os.SEEK_END))
            stream.seek(0)
            file = _unpacker(start)[1](stream)
            while left >= 0 and (piece := file.read1(BLOCK_BYTES)):
                left -= len(piece)
            return left >= 0
        return True


class Unpacked(io.RawIOBase):
    """A compressed stream that ends where its damage starts, so that what came before is kept."""

    def __init__(
        self, stream: IO[bytes], start: bytes, allowance: Allowance, report: Callable[[str], None]
    ) -> None:
        self._name, unpack = _unpacker(start)
        self._packed = stream
        self._file = unpack(stream)
        self._size = 0
        self._allowance = allowance
        self._report = report
        self._ended = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._ended:
            return 0
        try:
            count = int(self._file.readinto1(buffer))
        except DAMAGE as problem:
            self._report(f"is a damaged {self._name} file ({problem}). Pack it again")
            self._ended = True
            return 0
        self._size += count
        if not self._allowance.covers(self._size, self._packed.tell()):
            raise BadRecord(_OVER_THE_LIMIT)
        return count


def _unpacker(start: bytes) -> tuple[str, Callable[[IO[bytes]], Any]]:
    return next(each for magic, each in _UNPACKERS.items() if start.startswith(magic))


def zip_members(
    stream: IO[bytes], size: int, report: Callable[[str], None]
) -> list[tuple[str, int, Callable[[], IO[bytes]]]]:
    """Each member's name, unpacked size, and a way to open it."""
    try:
        archive = zipfile.ZipFile(stream)
        members = [
            (each.filename, each.file_size, lambda each=each: archive.open(each))
            for each in archive.infolist()
            if not each.is_dir()
        ]
    except (*DAMAGE, ValueError, NotImplementedError):
        members = list(_members_by_their_headers(stream))
        report(
            "is a zip archive without its end: it is damaged or still being written. "
            f"Whole members, which were read: {len(members):,}"
        )
    if sum(member[1] for member in members) > _limit(size):
        raise BadRecord(_OVER_THE_LIMIT)
    return members  # type: ignore[return-value]


def _members_by_their_headers(stream: IO[bytes]) -> Iterator[tuple[str, int, Any]]:
    """`zipfile` needs the directory at the end, but each member also starts with its sizes."""
    data = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
    at = 0
    while 0 <= (at := data.find(ZIP, at)) <= len(data) - _LOCAL_HEADER.size:
        _, flags, method, crc, packed, size, name_size, extra_size = _LOCAL_HEADER.unpack_from(
            data, at
        )
        name_at = at + _LOCAL_HEADER.size
        start = name_at + name_size + extra_size
        if packed == 0xFFFFFFFF and extra_size >= 20 and start <= len(data):
            size, packed = struct.unpack_from("<QQ", data, name_at + name_size + 4)
        if not packed or start + packed > len(data):
            at = name_at
            continue
        info = zipfile.ZipInfo(data[name_at : name_at + name_size].decode(errors="replace"))
        info.flag_bits, info.compress_type, info.CRC = flags, method, crc
        info.compress_size, info.file_size = packed, size
        at = start + packed

        def opened(info: Any = info, start: int = start, end: int = at) -> Any:
            return zipfile.ZipExtFile(io.BytesIO(data[start:end]), "r", info)

        yield info.filename, size, opened


def _limit(packed_size: int) -> int:
    return max(_ALWAYS_ALLOWED, _MOST_RATIO * packed_size)
