"""OTLP over gRPC, and log records over both transports, sent by the SDK's own exporters."""

import json
import re
import signal
import socket

import grpc
import pytest
from opentelemetry.exporter.otlp.proto.common.log_encoder import encode_logs
from opentelemetry.exporter.otlp.proto.grpc import log_exporter as grpc_logs
from opentelemetry.exporter.otlp.proto.grpc import trace_exporter as grpc_spans
from opentelemetry.exporter.otlp.proto.http import log_exporter as http_logs
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from processes import (
    JSON,
    PATIENCE_S,
    PROTOBUF,
    Server,
    encoded,
    export_of,
    files_holding,
    finish,
    shell_on,
    spans_of,
    start,
    trace_id,
)
from telemetry import ANSWER, QUESTION, as_json, ferry_run
from traces import rows

TOKEN = "open-sesame"
SIGNED = (("authorization", f"Bearer {TOKEN}"),)
TRACES = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"


class GrpcServer(Server):
    def __init__(self, path, *arguments, **options):
        super().__init__(path, "--token", TOKEN, *arguments, grpc=True, **options)
        self.process.stderr.readline()
        self.about_grpc = self.process.stderr.readline()
        found = re.search(r"can send to http://(127\.0\.0\.1:\d+)", self.about_grpc)
        self.target = found and found[1]

    def export(self, body, method=TRACES, metadata=SIGNED, **options):
        body = encoded(body, PROTOBUF) if isinstance(body, dict) else body
        with grpc.insecure_channel(self.target, [("grpc.enable_http_proxy", 0)]) as channel:
            send = channel.unary_unary(method, None, ExportTraceServiceResponse.FromString)
            return send(body, timeout=PATIENCE_S, metadata=metadata, **options)

    def refusal(self, body, **options):
        with pytest.raises(grpc.RpcError) as raised:
            self.export(body, **options)
        return raised.value.code().name, raised.value.details()


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with GrpcServer(tmp_path_factory.mktemp("grpc") / "s.duckdb", "--grpc-port", 0) as server:
        yield server


@pytest.mark.slow
@pytest.mark.parametrize("logs_over", ["grpc", "http"])
@pytest.mark.parametrize("logs_first", [True, False])
def test_stock_exporters_spans_and_logs_join_in_either_order(server, logs_over, logs_first):
    spans, logs = ferry_run()
    where = {"endpoint": f"http://{server.target}", "headers": SIGNED, "timeout": PATIENCE_S}
    span_exporter = grpc_spans.OTLPSpanExporter(**where, compression=grpc.Compression.Gzip)
    if logs_over == "grpc":
        log_exporter = grpc_logs.OTLPLogExporter(**where)
    else:
        where |= {"endpoint": f"{server.url}/v1/logs", "headers": dict(SIGNED)}
        log_exporter = http_logs.OTLPLogExporter(**where)
    sends = [(log_exporter, logs), (span_exporter, spans)]
    its = f"where run_id = '{spans[0].context.trace_id:032x}'"

    for exporter, batch in sends if logs_first else reversed(sends):
        assert exporter.export(batch).name == "SUCCESS"
        assert server.rows(f"select count(*) from runs {its}") == [(1,)]
        exporter.shutdown()

    assert server.rows(f"select llm_calls, input_tokens from runs {its}") == [(1, 12)]
    said = server.rows(f"select role, text from messages {its} order by seq")
    assert said == [("user", QUESTION), ("assistant", ANSWER)]


def test_a_log_record_with_no_trace_is_counted_in_the_answer(server):
    body = json.dumps(as_json(encode_logs(ferry_run()[1])))

    answer = server.request("POST", "/v1/logs", body, {"Content-Type": JSON, **dict(SIGNED)})

    partial = json.loads(answer.body)["partialSuccess"]
    assert (answer.status, partial["rejectedLogRecords"]) == (200, "1")
    assert "no trace id" in partial["errorMessage"]


def test_a_bad_span_is_refused_alone(server):
    spans = spans_of(7)
    spans[0]["traceId"] = ""

    assert server.export(export_of(spans)).partial_success.rejected_spans == 1
    assert server.rows(f"select events from runs where run_id = '{trace_id(7)}'") == [(2,)]


@pytest.mark.parametrize("metadata", [(), (("authorization", "Bearer guess"),)])
def test_the_token_is_needed(server, metadata):
    assert server.refusal(export_of(spans_of(8)), metadata=metadata)[0] == "UNAUTHENTICATED"
    assert server.rows(f"from runs where run_id = '{trace_id(8)}'") == []


def test_what_is_no_trace_export_is_refused(server):
    metrics = "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export"

    code, details = server.refusal(b"\n\x7fnonsense")

    assert (code, "not an OTLP protobuf message" in details) == ("INVALID_ARGUMENT", True)
    assert server.refusal(b"", method=metrics)[0] == "UNIMPLEMENTED"


@pytest.mark.slow
@pytest.mark.parametrize("compression", [grpc.Compression.NoCompression, grpc.Compression.Gzip])
def test_the_limit_is_that_of_http_packed_or_not(server, compression):
    beyond_grpcs_default = export_of(spans_of(9, "x" * 5 * 2**20))

    assert not server.export(beyond_grpcs_default, compression=compression).ListFields()
    code, _ = server.refusal(bytes(64 * 2**20 + 1), compression=compression)
    assert code == "RESOURCE_EXHAUSTED"


@pytest.mark.slow
def test_what_is_acknowledged_outlives_a_kill_and_a_full_backlog_asks_for_a_retry(tmp_path):
    path = tmp_path / "s.duckdb"
    with GrpcServer(path, "--grpc-port", 0, "--max-backlog", 1) as first, shell_on(path):
        first.export(export_of(spans_of(1, "x" * 700_000)))
        assert first.refusal(export_of(spans_of(2, "x" * 700_000)))[0] == "UNAVAILABLE"
        first.stop(signal.SIGKILL)

    with GrpcServer(path, "--grpc-port", 0) as second:
        second.export(export_of(spans_of(3)))
        logs = encode_logs(ferry_run()[1][:1]).SerializeToString()
        second.export(logs, "/opentelemetry.proto.collector.logs.v1.LogsService/Export")
        status, printed = second.stop()

    assert (status, "for want of a trace id: 1 log record" in printed) == (0, True), printed
    stored = rows(second.store, "select run_id, events from runs order by run_id")
    assert stored == [(trace_id(1), 3), (trace_id(3), 3)]


@pytest.mark.slow
def test_the_default_port_is_used_if_it_is_free_and_only_a_chosen_one_is_a_must(tmp_path):
    path = tmp_path / "s.duckdb"
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        as_default = f"from tracekit._server import ports; ports.GRPC_PORT = {port}"
        with GrpcServer(path, prelude=as_default) as server:
            assert f"Cannot take gRPC on 127.0.0.1:{port}" in server.about_grpc
            assert server.post(export_of(spans_of(1)), headers=dict(SIGNED)).status == 200
        status, printed = finish(start("serve", "--port", 0, "--grpc-port", port, "--db", path))
        assert (status, "--grpc-port" in printed, "Listening" in printed) == (2, True, False)

    with GrpcServer(path, prelude=as_default) as server:
        assert server.target == f"127.0.0.1:{port}"


@pytest.mark.slow
def test_redaction_keeps_secrets_from_the_spool_the_store_and_the_answer(tmp_path):
    path, key, word = tmp_path / "s.duckdb", "sk-" + "Ab3dE6gH9jK2mN5pQ8sT" * 2, "plum-4711"
    options = ("--grpc-port", 0, "--redact-pattern", r"plum-\d+", "--label", f"note={word}")
    bad = spans_of(2, key)[1] | {"traceId": word}
    record = {"traceId": trace_id(1), "body": {"stringValue": f"Using {key}."}}
    logs = json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]})
    with GrpcServer(path, *options) as server:
        with shell_on(path):
            server.export(export_of(spans_of(1, f"{key} and {word}")))
            answer = server.post(export_of([bad]), headers=dict(SIGNED))
            server.request("POST", "/v1/logs", logs, {"Content-Type": JSON, **dict(SIGNED)})

            assert len(files_holding(server.spool, "[REDACTED:")) == 3
            assert files_holding(tmp_path, key) + files_holding(tmp_path, word) == []
            assert (b"[REDACTED:" in answer.body, word.encode() in answer.body) == (True, False)
        stored = server.rows("select (select count(*) from events), (select count(*) from rejects)")
        _, printed = server.stop()

    assert (stored, "Secrets replaced: " in printed) == ([(4, 1)], True)
    assert files_holding(tmp_path, key) + files_holding(tmp_path, word) == []


@pytest.mark.slow
def test_a_run_beyond_the_memory_limit_is_named_and_holds_up_no_other(tmp_path):
    with GrpcServer(tmp_path / "s.duckdb", "--grpc-port", 0, "--memory-limit", "100MB") as server:
        server.export(export_of(spans_of(1, "word " * 12 * 10**6)))
        server.export(export_of(spans_of(2)))

        assert server.rows("select run_id from runs") == [(trace_id(2),)]
        assert f"The run {trace_id(1)} " in server.stop()[1]
