"""What both transports do with an export: map it to events, and spool them before the answer."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from google.protobuf.message import Message
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from tracekit._events import as_text
from tracekit._ingest.options import IngestOptions
from tracekit._ingest.spool import LINE, Spool, SpoolFull
from tracekit._secrets import Redactor
from tracekit.formats import MAX_RECORD_BYTES, BadRecord
from tracekit.formats._internal import LOGS, TRACES, Block, Item, Reject, Signal, as_items
from tracekit.formats.fields import Record

MAX_BODY_BYTES = MAX_RECORD_BYTES
MAX_BUFFERED_BYTES = 4 * MAX_BODY_BYTES
BODY_TIMEOUT_S = 60
_MAX_RECORDS = 250_000
# Each event repeats its span's resource, so events can be far larger than their request.
_MAX_EVENT_BYTES = 4 * MAX_BODY_BYTES
# One can decode while the other waits for the disk. More would only take memory.
_WORKERS = 2


@dataclass(frozen=True)
class Service:
    """One of OTLP's services, by its names in both transports."""

    signal: Signal
    path: str
    grpc_name: str
    response: Any
    rejected_field: str
    batch_size_variable: str

    def answer(self, rejected: int = 0, message: str = "") -> Message:
        partial = {self.rejected_field: rejected, "error_message": as_text(message)}
        return self.response(partial_success=partial if message else None)

    def too_large(self, cause: str) -> HTTPException:
        return HTTPException(413, f"{cause}. Send smaller batches ({self.batch_size_variable}).")


SERVICES = (
    Service(
        TRACES,
        "/v1/traces",
        "opentelemetry.proto.collector.trace.v1.TraceService",
        ExportTraceServiceResponse,
        "rejected_spans",
        "OTEL_BSP_MAX_EXPORT_BATCH_SIZE",
    ),
    Service(
        LOGS,
        "/v1/logs",
        "opentelemetry.proto.collector.logs.v1.LogsService",
        ExportLogsServiceResponse,
        "rejected_log_records",
        "OTEL_BLRP_MAX_EXPORT_BATCH_SIZE",
    ),
)


class Intake:
    """A refusal is an HTTPException, whose status gRPC translates."""

    def __init__(
        self,
        spool: Spool,
        options: IngestOptions,
        max_backlog: int,
        on_arrival: Callable[[], None],
    ) -> None:
        label, redactor = options.label, options.redactor
        self._spool = spool
        self._redactor = redactor
        self._label = json.loads(redactor.json(json.dumps(label))) if redactor else label
        self._max_backlog = max_backlog
        self._on_arrival = on_arrival
        self._workers = asyncio.Semaphore(_WORKERS)
        self.untraced_logs = 0

    async def accept(self, service: Service, decode: Callable[[], Record]) -> Message:
        """What the answer does not call rejected is on disk when this returns."""
        async with self._workers:
            answer, untraced = await run_in_threadpool(self._accept, service, decode)
        self.untraced_logs += untraced
        return answer

    def _accept(self, service: Service, decode: Callable[[], Record]) -> tuple[Message, int]:
        signal = service.signal
        try:
            export = decode()
            if export and not signal.is_in(export):
                # The protocol says to ignore unknown fields, and lets a success carry a warning.
                return service.answer(0, f"The body has no `{signal.key}`; nothing was stored."), 0
            items, untraced = _items(service, export)
        except BadRecord as problem:
            cause = self._redactor.text(str(problem)) if self._redactor else problem
            raise HTTPException(400, f"The body {cause}.") from None
        if self._redactor:
            items = [_redacted(item, self._redactor) for item in items]
        if items:
            self._keep(items)
        rejects = [item for item in items if isinstance(item, Reject)]
        sentences = []
        if rejects:
            sentences.append(
                f"The request {rejects[0].reason}. Refused {signal.noun}s are kept in `rejects`."
            )
        if untraced:
            sentences.append("Log records with no trace id belong to no run, and are not stored.")
        return service.answer(len(rejects) + untraced, " ".join(sentences)), untraced

    def _keep(self, items: list[Item]) -> None:
        try:
            self._spool.add(items, self._label, self._max_backlog)
        except SpoolFull:
            raise try_later(503, "The backlog is full, until the store catches up.") from None
        except OSError as problem:
            raise try_later(503, f"Cannot write the spool: {problem.strerror}.") from None
        self._on_arrival()


def _items(service: Service, export: Record) -> tuple[list[Item], int]:
    """Also the number of log records that have no trace."""
    noun = service.signal.noun
    mapped = list(islice(service.signal.events(export), _MAX_RECORDS + 1))
    if len(mapped) > _MAX_RECORDS:
        raise service.too_large(f"The request has more than {_MAX_RECORDS:,} {noun}s")
    traced = [each for each in mapped if each is not None]
    items, size = [], 0
    for item in as_items(traced, LINE):
        items.append(item)
        size += len(item.data if isinstance(item, Block) else item.raw or "")
        if size > _MAX_EVENT_BYTES:
            raise service.too_large(
                f"The {noun}s, each with its resource, take over {_MAX_EVENT_BYTES // 2**20} MiB"
            )
    return items, len(mapped) - len(traced)


def _redacted(item: Item, redactor: Redactor) -> Item:
    if isinstance(item, Block):
        lines = (redactor.json(line.decode()).encode() + b"\n" for _, line in item)
        return Block(b"".join(lines), item.lines)
    assert isinstance(item, Reject)
    return Reject(item.line, redactor.text(item.reason), item.raw and redactor.raw(item.raw))


def try_later(status: int, cause: str) -> HTTPException:
    # An exporter drops its batch if the wait would pass its timeout, which is 10 s by default.
    return HTTPException(status, f"{cause} Send the request again.", {"Retry-After": "2"})
