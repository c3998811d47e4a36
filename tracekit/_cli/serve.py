"""The command that receives spans and shows the store in a browser."""

from importlib.util import find_spec
from typing import Annotated

import typer

from tracekit._analysis.report.rows import Request
from tracekit._analysis.selection import Selection, column_names
from tracekit._cli.options import REDACTION, SELECTION, By, Db, Labels, MemoryLimit, parse_labels
from tracekit._database import Database
from tracekit._secrets import Redactor
from tracekit.errors import TracekitError, missing_extra

_EXTRA = ("starlette", "uvicorn", "opentelemetry", "opentelemetry.proto")


def serve(
    follow: Annotated[
        list[str] | None,
        typer.Option(
            help="Ingest this folder or file, and again whenever it changes. Can be repeated.",
            metavar="PATH",
        ),
    ] = None,
    host: Annotated[
        str, typer.Option(help="Where to listen. Beyond loopback needs a token.", metavar="ADDRESS")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(help="0 takes any free port.", min=0, max=65535, metavar="N")
    ] = 4318,
    grpc_port: Annotated[
        int | None,
        typer.Option(
            help="The port for OTLP over gRPC; 4317 if that is free. 0 takes any free port.",
            min=0,
            max=65535,
            metavar="N",
        ),
    ] = None,
    no_grpc: Annotated[bool, typer.Option("--no-grpc", help="Listen for HTTP alone.")] = False,
    token: Annotated[
        str | None,
        typer.Option(
            help="The bearer token that every request must carry.",
            envvar="TRACEKIT_TOKEN",
            metavar="TEXT",
        ),
    ] = None,
    label: Labels = None,
    max_backlog: Annotated[
        int, typer.Option(help="Most MiB that may wait for the store.", min=1, metavar="MIB")
    ] = 1024,
    redactor: Redactor | None = REDACTION,
    memory_limit: MemoryLimit = None,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Only show the store: take no spans and no notes.")
    ] = False,
    by: By = None,
    selection: Selection = SELECTION,
    db: Db = None,
) -> None:
    """Receive OpenTelemetry spans and logs over OTLP, and show the store in a browser.

    Point an app at it with OTEL_EXPORTER_OTLP_ENDPOINT. What is acknowledged is on disk, and the
    other commands work beside it. --by and --where shape the pages. Ctrl-C stops it.

    \b
    Examples:
      tracekit serve
      tracekit serve --follow ~/.claude/projects
      tracekit serve --port 0 --label architecture=swarm
    """
    if no_grpc and grpc_port is not None:
        raise TracekitError("--no-grpc and --grpc-port contradict each other. Leave one out.")
    if read_only and (redactor or label or grpc_port is not None):
        raise TracekitError(
            "--redact, --label and --grpc-port apply to spans, and --read-only takes none. "
            "To show a store without its secrets, serve a copy made by `tracekit export --redact`."
        )
    if read_only and follow:
        raise TracekitError("--follow writes to the store, and --read-only forbids that.")
    if not all(map(find_spec, _EXTRA)):
        raise missing_extra("serve", "`tracekit serve`")
    from tracekit._ingest.options import IngestOptions
    from tracekit._server.running import Receiving
    from tracekit._server.running import serve as run_server

    options = IngestOptions(labels=parse_labels(label), redactor=redactor, in_program=False)
    receiving = Receiving(not no_grpc, grpc_port, max_backlog * 2**20, options, follow or ())
    run_server(
        Database(db, memory_limit=memory_limit),
        None if read_only else receiving,
        host=host,
        port=port,
        token=(token or "").strip() or None,
        report=Request(None if by is None else column_names(by), selection),
    )
