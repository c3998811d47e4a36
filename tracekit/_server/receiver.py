"""OTLP/HTTP: checks a request, reads its body within the limits, and hands it to the intake."""

import asyncio
import gzip
import io
import zlib
from collections.abc import Callable
from functools import partial

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from tracekit._server.intake import (
    BODY_TIMEOUT_S,
    MAX_BODY_BYTES,
    MAX_BUFFERED_BYTES,
    SERVICES,
    Intake,
    Service,
    try_later,
)
from tracekit._server.responses import JSON, PROTOBUF, media_type, success
from tracekit.formats import BadRecord
from tracekit.formats.fields import Record, parse_record

_UNPACKERS: dict[str, Callable[[bytes], bytes]] = {
    "identity": lambda body: body,
    "gzip": lambda body: gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BODY_BYTES + 1),
    "deflate": lambda body: _inflate(body),
}


class Receiver:
    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        self._buffered = 0

    def routes(self) -> list[Route]:
        return [
            *(Route(each.path, partial(self._export, each), methods=["POST"]) for each in SERVICES),
            Route("/v1/{signal:path}", _other_signal, methods=["POST"]),
        ]

    async def _export(self, service: Service, request: Request) -> Response:
        if media_type(request) not in (PROTOBUF, JSON):
            raise HTTPException(415, f"The Content-Type must be {PROTOBUF} or {JSON}.")
        coding = request.headers.get("content-encoding", "").strip().lower() or "identity"
        if coding not in _UNPACKERS:
            accepted = {"Accept-Encoding": ", ".join(_UNPACKERS)}
            raise HTTPException(
                415, "The Content-Encoding must be gzip, deflate or none.", accepted
            )
        _check_size(service, int(request.headers.get("content-length", 0)))
        body = bytearray()
        try:
            await self._read(service, request, body)
            decode = partial(_decode, service, body, coding, media_type(request))
            return success(request, await self._intake.accept(service, decode))
        finally:
            self._buffered -= len(body)

    async def _read(self, service: Service, request: Request, body: bytearray) -> None:
        try:
            async with asyncio.timeout(BODY_TIMEOUT_S):
                async for chunk in request.stream():
                    _check_size(service, len(body) + len(chunk))
                    if self._buffered + len(chunk) > MAX_BUFFERED_BYTES:
                        raise try_later(429, "Too many large requests are arriving at once.")
                    body += chunk
                    self._buffered += len(chunk)
        except (TimeoutError, ClientDisconnect):
            raise HTTPException(408, f"The body did not arrive in {BODY_TIMEOUT_S} s.") from None


async def _other_signal(request: Request) -> Response:
    raise HTTPException(404, "tracekit takes only traces, at /v1/traces, and logs, at /v1/logs.")


def _decode(service: Service, packed: bytearray, coding: str, encoding: str) -> Record:
    try:
        body = _UNPACKERS[coding](bytes(packed))
    except (EOFError, gzip.BadGzipFile, zlib.error) as problem:
        raise BadRecord(f"is not valid {coding}: {problem}") from None
    _check_size(service, len(body))
    if encoding == PROTOBUF or not body:
        return service.signal.decode_protobuf(body)
    if not isinstance(export := parse_record(body), dict):
        raise BadRecord("is not one valid JSON object, or nests too deeply")
    return export


def _inflate(body: bytes) -> bytes:
    inflater = zlib.decompressobj()
    data = inflater.decompress(body, MAX_BODY_BYTES + 1)
    if not inflater.eof and len(data) <= MAX_BODY_BYTES:
        raise EOFError("it is cut off")
    return data


def _check_size(service: Service, size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise service.too_large(
            f"The body, packed or unpacked, is over {MAX_BODY_BYTES // 2**20} MiB"
        )
