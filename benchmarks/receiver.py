"""Spans a second through an OTLP/HTTP receiver, from the first request until all are queryable."""

import http.client
import json
import os
import random
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span, TracesData

from benchmarks.table import Row, lead_row
from benchmarks.workbench import Workbench

_SPANS = 20_000
_SPANS_A_RUN = 16
# The batch size of the OpenTelemetry SDKs.
_SPANS_A_REQUEST = 512
_PATIENCE_S = 600
_WORDS = "order parcel refund address invoice delayed shipped warehouse account balance".split()  # noqa: SIM905


def rows(bench: Workbench) -> Iterator[Row]:
    """Both get the same protobuf requests, one after another, once their server has started."""
    runs = bench.scaled(_SPANS // _SPANS_A_RUN)
    spans, bodies = runs * _SPANS_A_RUN, _requests(runs)
    ours = spans / _time_tracekit(bodies, spans, bench.scratch)
    baseline, lead = "needs --mlflow", None
    if bench.mlflow:
        theirs = spans / _time_mlflow(bodies, spans, bench.scratch, bench.mlflow)
        baseline, lead = f"MLflow: {theirs:,.0f} a second", ours / theirs
    yield lead_row(f"{spans:,} spans until queryable", f"{ours:,.0f} a second", baseline, lead, 7)


def _time_tracekit(bodies: list[bytes], spans: int, folder: Path) -> float:
    store, spool = folder / "spans.duckdb", folder / "spans.duckdb.spool"

    def stored() -> bool:
        # Asking the store while it has work to do would lock the receiver out.
        if any(spool.iterdir()):
            return False
        with suppress(duckdb.IOException), duckdb.connect(store, read_only=True) as connection:
            return connection.sql("select sum(events) from runs").fetchall() == [(spans,)]
        return False

    command = [sys.executable, "-m", "tracekit", "serve", "--port", "0", "--db", str(store)]
    with _running(command, folder, {"TRACEKIT_TOKEN": ""}, subprocess.PIPE) as server:
        assert server.stdout
        port = int(server.stdout.readline().rpartition(":")[2])
        return _time_sending(bodies, port, {}, stored)


def _time_mlflow(bodies: list[bytes], spans: int, folder: Path, python: Path) -> float:
    store = folder / "mlflow.db"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def started() -> bool:
        if server.poll() is not None:
            raise RuntimeError(f"MLflow did not start from {python}")
        with suppress(OSError), closing(http.client.HTTPConnection("127.0.0.1", port)) as client:
            client.request("GET", "/health")
            return client.getresponse().status == 200
        return False

    def stored() -> bool:
        with closing(sqlite3.connect(store)) as connection:
            return connection.execute("select count(*) from spans").fetchall() == [(spans,)]

    command = [str(python), "-m", "mlflow", "server", "--workers", "1"]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    command += ["--backend-store-uri", f"sqlite:///{store}"]
    environment = {
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "DO_NOT_TRACK": "true",
        "MLFLOW_MODEL_CATALOG_URI": "",
        # Its background workers would compete for the cores, and have no part in taking spans.
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    with _running(command, folder, environment, subprocess.DEVNULL) as server:
        _wait_until(started)
        return _time_sending(bodies, port, {"x-mlflow-experiment-id": "0"}, stored)


@contextmanager
def _running(
    command: list[str], folder: Path, environment: dict[str, str], stdout: int
) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ | environment,
        stdout=stdout,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,
    ) as server:
        try:
            yield server
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


def _time_sending(
    bodies: list[bytes], port: int, headers: dict[str, str], stored: Callable[[], bool]
) -> float:
    headers = headers | {"Content-Type": "application/x-protobuf"}
    start = time.perf_counter()
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=_PATIENCE_S)) as client:
        for body in bodies:
            client.request("POST", "/v1/traces", body, headers)
            response = client.getresponse()
            answer = response.read()
            if response.status != 200:
                raise RuntimeError(f"The receiver answered {response.status}: {answer!r}")
    _wait_until(stored)
    return time.perf_counter() - start


def _wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still not {condition.__name__} after {_PATIENCE_S} s")
        time.sleep(0.01)


def _requests(runs: int) -> list[bytes]:
    chance = random.Random(0)
    spans = [span for run in range(runs) for span in _Run(run, chance).spans]
    bodies = []
    for first in range(0, len(spans), _SPANS_A_REQUEST):
        request = TracesData()
        group = request.resource_spans.add()
        group.resource.attributes.extend(_attributes({"service.name": "benchmark"}))
        group.scope_spans.add().spans.extend(spans[first : first + _SPANS_A_REQUEST])
        bodies.append(request.SerializeToString())
    return bodies


class _Run:
    """A supervisor and two workers in the GenAI conventions, with content, children first."""

    def __init__(self, number: int, chance: random.Random) -> None:
        self.spans: list[Span] = []
        self._chance = chance
        self._trace_id = chance.randbytes(16)
        self._clock = (1_767_225_600 + number) * 10**9
        with self._agent(b"", "supervisor") as supervisor:
            for worker, tools in (("finder", ["search"]), ("editor", ["read", "write"])):
                self._chat(supervisor)
                with self._tool(supervisor, f"ask_{worker}") as call:
                    self._work(call, worker, tools)
            self._chat(supervisor)

    def _work(self, call: bytes, name: str, tools: list[str]) -> None:
        with self._agent(call, name) as worker:
            for tool in tools:
                self._chat(worker)
                with self._tool(worker, tool):
                    pass
            self._chat(worker)

    def _agent(self, parent: bytes, name: str) -> Any:
        fields = {"agent.name": name, **self._messages()}
        return self._span(parent, "invoke_agent", name, fields)

    def _tool(self, parent: bytes, name: str) -> Any:
        fields = {
            "tool.name": name,
            "tool.call.arguments": json.dumps({"request": self._text(8)}),
            "tool.call.result": json.dumps(
                {"id": self._chance.randrange(9999), "text": self._text(15)}
            ),
        }
        return self._span(parent, "execute_tool", name, fields)

    def _chat(self, parent: bytes) -> None:
        fields = {
            "provider.name": "openai",
            "request.model": "gpt-4o-mini",
            "usage.input_tokens": self._chance.randrange(200, 900),
            "usage.output_tokens": self._chance.randrange(10, 90),
            **self._messages(),
        }
        with self._span(parent, "chat", "gpt-4o-mini", fields):
            pass

    @contextmanager
    def _span(
        self, parent: bytes, operation: str, subject: str, fields: dict[str, Any]
    ) -> Iterator[bytes]:
        fields = {"operation.name": operation, **fields}
        span = Span(
            trace_id=self._trace_id,
            span_id=self._chance.randbytes(8),
            parent_span_id=parent,
            name=f"{operation} {subject}",
            start_time_unix_nano=self._tick(),
            attributes=_attributes({f"gen_ai.{key}": value for key, value in fields.items()}),
        )
        yield span.span_id
        span.end_time_unix_nano = self._tick()
        self.spans.append(span)

    def _messages(self) -> dict[str, str]:
        return {
            f"{side}.messages": json.dumps(
                [{"role": role, "parts": [{"type": "text", "content": self._text(words)}]}]
            )
            for side, role, words in (("input", "user", 50), ("output", "assistant", 15))
        }

    def _text(self, words: int) -> str:
        return " ".join(self._chance.choices(_WORDS, k=words))

    def _tick(self) -> int:
        self._clock += 10**7
        return self._clock


def _attributes(fields: dict[str, Any]) -> list[KeyValue]:
    return [
        KeyValue(
            key=key,
            value=AnyValue(**{"int_value" if isinstance(value, int) else "string_value": value}),
        )
        for key, value in fields.items()
    ]
