"""Puts the server together, and runs it from the first check to a clean stop."""

import asyncio
import gc
import signal
import socket
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    contextmanager,
    nullcontext,
    suppress,
)
from dataclasses import dataclass, replace
from importlib import import_module

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from tracekit._analysis.report.rows import Request as Report
from tracekit._database import Database
from tracekit._ingest.options import IngestOptions
from tracekit._ingest.redacting import redactor_for_traces
from tracekit._ingest.spool import Spool
from tracekit._rendering.figures import plural
from tracekit._rendering.terminal import warn
from tracekit._secrets import Redactor
from tracekit._server.drainer import Drainer
from tracekit._server.follower import check_followable, following
from tracekit._server.guard import Guard, is_loopback
from tracekit._server.intake import Intake
from tracekit._server.pages import page_routes
from tracekit._server.ports import GRPC_PORT, endpoint, listen, why_no_grpc
from tracekit._server.receiver import Receiver
from tracekit._server.responses import failure
from tracekit.errors import StoreBusyError, TracekitError

_STORE_WAIT_S = 2.0
_GRACE_S = 5
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
# An ingest imports these on first use, which would be while it holds the store.
_SLOW_IMPORTS = (
    "genai_prices.data",
    "tracekit._derive.coding.steps",
    "tracekit._derive.spans.facts",
    "tracekit.formats._readers.otlp.protobuf",
)


@dataclass(frozen=True)
class Receiving:
    """How spans and files are taken."""

    grpc: bool
    grpc_port: int | None
    max_backlog: int
    options: IngestOptions
    # Folders and files that are ingested whenever they change.
    followed: Sequence[str] = ()


def serve(
    database: Database,
    receiving: Receiving | None,
    *,
    host: str,
    port: int,
    token: str | None,
    report: Report,
) -> None:
    """Without `receiving`, nothing is written: neither spans nor notes."""
    with listen(host, port, token) as listener:
        local_name = host if is_loopback(listener.getsockname()[0]) else None
        pages = page_routes(database, report, read_only=receiving is None)

        def app(routes: list[Route]) -> ASGIApp:
            inner = Starlette(
                routes=[*routes, *pages], exception_handlers={HTTPException: _refused}
            )
            return Guard(inner, local_name=local_name, token=token)

        if receiving is None:
            # Refuses now what is no store.
            with suppress(StoreBusyError), Database(database.name, _STORE_WAIT_S).read():
                pass
            refusing = [Route("/v1/{signal:path}", _refuse_read_only, methods=["POST"])]
            _answer_until_stopped(app(refusing), listener, nullcontext(), "Open it in a browser.")
            return
        with _intake(database, receiving) as intake:
            grpc = _grpc(intake, token, listener, receiving.grpc_port)
            _answer_until_stopped(
                app(Receiver(intake).routes()),
                listener,
                grpc if receiving.grpc else nullcontext(),
                f"Open it in a browser, or set OTEL_EXPORTER_OTLP_ENDPOINT={_url(listener)}",
            )


@contextmanager
def _intake(database: Database, receiving: Receiving) -> Iterator[Intake]:
    """Moves what arrives into the store meanwhile, and says at the end what it did not."""
    check_followable(receiving.followed)
    spool = _open_spool(database, receiving.options.redactor)
    options = replace(receiving.options, redactor=spool.redactor)
    drainer = Drainer(spool)
    intake = Intake(spool, options, receiving.max_backlog, drainer.notify)
    for module in _SLOW_IMPORTS:
        import_module(module)
    # A request makes many small objects and no cycles, so the collector need seldom run.
    gc.freeze()
    gc.set_threshold(100_000)
    drainer.start()
    try:
        with following(database, receiving.followed, options):
            yield intake
    finally:
        drainer.stop()
    if redactor := options.redactor:
        warn(redactor.summary)
    if intake.untraced_logs:
        warn(f"Not stored, for want of a trace id: {plural(intake.untraced_logs, 'log record')}.")
    if left := spool.pending():
        warn(
            f"Not stored yet: {plural(len(left), 'request')} in {spool.folder}. "
            "The next `tracekit serve` stores what is there."
        )


@asynccontextmanager
async def _grpc(
    intake: Intake, token: str | None, listener: socket.socket, port: int | None
) -> AsyncIterator[str]:
    """Gives a sentence for the user. Unless a port was asked for, HTTP goes on without gRPC."""
    address = listener.getsockname()[0]
    async with AsyncExitStack() as stack:
        if not (problem := why_no_grpc(listener, port)):
            from tracekit._server.grpc_receiver import GrpcReceiver

            wanted = endpoint(address, GRPC_PORT if port is None else port)
            try:
                receiving = GrpcReceiver(intake, token).listening(wanted, _GRACE_S)
                bound = endpoint(address, await stack.enter_async_context(receiving))
            except RuntimeError:
                problem = TracekitError(f"Cannot take gRPC on {wanted}: it was taken just now.")
        if problem and port is not None:
            raise problem
        yield str(problem) if problem else f"gRPC exporters can send to http://{bound}"


def _open_spool(database: Database, redactor: Redactor | None) -> Spool:
    """Refuses now a store that could never take what is acknowledged."""
    if database.path is None:
        raise TracekitError("A store in memory would lose what it receives. Name a file with --db.")
    impatient = Database(database.name, _STORE_WAIT_S, memory_limit=database.memory_limit)
    with suppress(StoreBusyError), impatient.write() as connection:
        redactor = redactor_for_traces(connection, redactor)
    spool = Spool(impatient, redactor)
    try:
        spool.create()
    except OSError as problem:
        raise TracekitError(f"Cannot create {spool.folder}: {problem.strerror}.") from None
    spool.remove_drafts()
    spool.pending()
    return spool


def _answer_until_stopped(
    app: ASGIApp,
    listener: socket.socket,
    beside: AbstractAsyncContextManager[str | None],
    advice: str,
) -> None:
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        log_level="error",
        timeout_graceful_shutdown=_GRACE_S,
    )
    server = uvicorn.Server(config)
    # uvicorn raises the signal again once it has stopped, which must not end the process yet.
    for number in _STOP_SIGNALS:
        signal.signal(number, server.handle_exit)

    async def answer() -> None:
        async with beside as sentence:
            print(f"Listening on {_url(listener)}", flush=True)
            warn(advice)
            if sentence:
                warn(sentence)
            await server.serve([listener])

    try:
        asyncio.run(answer())
    finally:
        # A second Ctrl-C ends the last ingest at once. The spool keeps what it had not stored.
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)


def _url(listener: socket.socket) -> str:
    return f"http://{endpoint(*listener.getsockname()[:2])}"


async def _refuse_read_only(request: Request) -> Response:
    raise HTTPException(403, "This server was started with --read-only, and takes no spans.")


async def _refused(request: Request, problem: Exception) -> Response:
    assert isinstance(problem, HTTPException)
    return failure(request, problem.status_code, problem.detail, problem.headers)
