"""tracekit in processes of its own, and spans to send to it. Servers listen on 127.0.0.1 alone."""

import base64
import copy
import http.client
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from traces import START, rows

import tracekit
from tracekit._database import Database

JSON = "application/json"
PROTOBUF = "application/x-protobuf"
PATIENCE_S = 120
# A prelude: however slow the machine, the command does not give up waiting for the store.
PATIENT = f"""
from tracekit._database import Database
Database.__init__.__defaults__ = (None, {PATIENCE_S})
"""


def open_patiently(path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Database.__init__, "__defaults__", (None, PATIENCE_S))
        return tracekit.open(path)


def start(*arguments, prelude="", env=None, **options):
    """A command. `prelude` is Python that runs first, once tracekit is imported."""
    program = f"from tracekit._cli import main\n{prelude}\nmain()"
    # A shell starts its background jobs with Ctrl-C ignored, and their children inherit that.
    program = f"import signal\nsignal.signal(signal.SIGINT, signal.default_int_handler)\n{program}"
    return subprocess.Popen(
        [sys.executable, "-c", program, *map(str, arguments)],
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options,
        env=os.environ | {"TRACEKIT_TOKEN": ""} | (env or {}),
    )


def finish(process):
    """The exit status, and all that was printed."""
    printed = process.communicate(timeout=PATIENCE_S)
    return process.returncode, "".join(filter(None, printed))


def disk_of(size):
    """A prelude after which no file can grow past `size` bytes, until the limit is raised."""
    return f"import resource as r; r.setrlimit(r.RLIMIT_FSIZE, ({size}, r.RLIM_INFINITY))"


def with_workers(mark):
    """A prelude after which any ingest has two workers, which `workers_of(mark)` finds."""
    return f"""
import os
from tracekit._ingest import workers
workers.LEAST_BYTES, workers.cores = 0, lambda: 2
os.environ["WORKER_MARK"] = {str(mark)!r}
"""


def workers_of(mark):
    """Also those whose ingest has been killed."""
    running = psutil.process_iter(["cmdline", "environ"])
    return [
        each
        for each in running
        if "worker_process" in " ".join(each.info["cmdline"] or ())
        and (each.info["environ"] or {}).get("WORKER_MARK") == str(mark)
    ]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


@contextmanager
def shell_on(path):
    """Another process keeps the store open, as a DuckDB shell does."""
    program = "import duckdb, sys; c = duckdb.connect(sys.argv[1]); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program, path], **pipes) as shell:
        assert shell.stdout.readline()
        try:
            yield
        finally:
            shell.kill()


def files_holding(folder, text):
    return [
        path.name
        for path in folder.rglob("*")
        if path.is_file() and text.encode() in path.read_bytes()
    ]


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes


class Server:
    """`tracekit serve` on a port that the system picks. It leaves gRPC's alone unless `grpc`."""

    def __init__(self, path, *arguments, **options):
        self.path = path
        self.spool = Path(f"{path}.spool")
        self.store = open_patiently(path)
        if not options.pop("grpc", False):
            arguments = ("--no-grpc", *arguments)
        self.process = start("serve", "--port", 0, "--db", path, *arguments, **options)
        self.url = self.process.stdout.readline().removeprefix("Listening on ").strip()
        assert self.url.startswith("http://127.0.0.1:"), finish(self.process)
        self.port = int(self.url.rpartition(":")[2])

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if self.process.returncode is None:
            self.stop(signal.SIGKILL)

    def stop(self, signal_number=signal.SIGINT):
        self.process.send_signal(signal_number)
        return finish(self.process)

    def request(self, method, path, body=None, headers=None):
        client = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)
        with closing(client):
            client.request(method, path, body, headers or {})
            response = client.getresponse()
            return Answer(response.status, response.headers, response.read())

    def post(self, body, encoding=JSON, headers=None):
        """`body` is an export in its JSON form, or else is sent as it is."""
        body = encoded(body, encoding) if isinstance(body, dict) else body
        return self.request(
            "POST", "/v1/traces", body, {"Content-Type": encoding, **(headers or {})}
        )

    def rows(self, query):
        """Once all that was acknowledged is stored."""
        wait_until(lambda: not any(self.spool.glob("*.jsonl")))
        return rows(self.store, query)


def trace_id(number):
    return f"abcdef{number:026x}"


def attributes(fields):
    return [
        {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": str(value)}}
        for key, value in fields.items()
    ]


def spans_of(number, text="ok"):
    """A run: a model call of 10 + 5 tokens, a tool call that returns `text`, and their agent."""
    usage = {"gen_ai.usage.input_tokens": 10, "gen_ai.usage.output_tokens": 5}
    operations = {
        "chat": {"gen_ai.request.model": "m", **usage},
        "execute_tool": {"gen_ai.tool.name": "lookup", "gen_ai.tool.call.result": text},
        "invoke_agent": {"gen_ai.agent.name": "solo"},
    }
    return [
        {
            "traceId": trace_id(number),
            "spanId": f"{number:015x}{place}",
            "parentSpanId": f"{number:015x}3" if place < 3 else "",
            "name": operation,
            "startTimeUnixNano": str((START + place % 3) * 10**9),
            "endTimeUnixNano": str((START + place + 1) * 10**9),
            "attributes": attributes({"gen_ai.operation.name": operation, **fields}),
        }
        for place, (operation, fields) in enumerate(operations.items(), start=1)
    ]


def export_of(spans, **resource):
    group = {"resource": {"attributes": attributes(resource)}, "scopeSpans": [{"spans": spans}]}
    return {"resourceSpans": [group]}


def encoded(export, encoding):
    if encoding != PROTOBUF:
        return json.dumps(export).encode()
    export = copy.deepcopy(export)
    for span in export["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        for holder in (span, *span.get("links", [])):
            for key in {"traceId", "spanId", "parentSpanId"} & holder.keys():
                holder[key] = base64.b64encode(bytes.fromhex(holder[key])).decode()
    return ParseDict(export, ExportTraceServiceRequest()).SerializeToString()
