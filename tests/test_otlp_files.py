"""OTLP files in the layouts that Collectors, older SDKs and Tempo write."""

import json

import pyarrow
import pytest
from new_stores import empty_store
from opentelemetry.exporter.otlp.proto.common.log_encoder import encode_logs
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData
from processes import export_of, spans_of
from telemetry import ANSWER, QUESTION, as_json, ferry_run
from traces import jsonl, rows

from tracekit.formats._io.blocks import Block, Reject, Skipped
from tracekit.formats._readers.dispatch import FileReader

SPANS, LOGS = ferry_run()
GAUGE = {"name": "queue.length", "gauge": {"data_points": [{"time_unix_nano": 5, "as_int": 2}]}}
METRICS = MetricsData(resource_metrics=[{"scope_metrics": [{"metrics": [GAUGE]}]}])
REQUESTS = [METRICS, encode_logs(LOGS), encode_spans(SPANS)]
PROTOBUF = [request.SerializeToString() for request in REQUESTS]
JSON = [json.dumps(as_json(request)).encode() for request in REQUESTS]


def zstd(data):
    return pyarrow.compress(data, "zstd", asbytes=True)


def with_lengths(messages):
    return b"".join(len(message).to_bytes(4) + message for message in messages)


def read(path, data):
    """The events, the rejects' reasons and what was said to be skipped."""
    path.write_bytes(data)
    reader, items = FileReader(), []
    reader.read(*reader.recognise(str(path), None, named=False), items.append)
    blocks = [item for item in items if isinstance(item, Block)]
    return (
        [line for block in blocks for line in block.data.splitlines()],
        [item.reason for item in items if isinstance(item, Reject)],
        [item.reason for item in items if isinstance(item, Skipped)],
    )


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(b"".join(PROTOBUF), id="bodies end to end"),
        pytest.param(with_lengths(PROTOBUF), id="proto"),
        pytest.param(with_lengths(map(zstd, PROTOBUF)), id="proto, each in zstd"),
        pytest.param(with_lengths(map(zstd, JSON)), id="json, each in zstd"),
        pytest.param(zstd(with_lengths(PROTOBUF)), id="proto, whole in zstd"),
        pytest.param(b"".join(zstd(line + b"\n") for line in JSON), id="json, in zstd frames"),
    ],
)
def test_every_layout_of_a_collectors_file_gives_the_same_text(tmp_path, data):
    expected, _, _ = read(tmp_path / "plain.jsonl", b"\n".join([*JSON, b""]))

    events, rejects, skipped = read(tmp_path / "collector", data)

    assert [json.loads(each)["event_type"] for each in events] == ["log", "log", "span", "span"]
    assert (events, rejects) == (expected, [])
    assert skipped == ["holds log records with no trace id, which belong to no run: 1"]


@pytest.mark.slow
def test_logs_join_their_span_and_a_resend_changes_nothing(tmp_path):
    for name, data in {"logs.pb": PROTOBUF[1], "logs.json": JSON[1], "s.pb": PROTOBUF[2]}.items():
        (tmp_path / name).write_bytes(data)
    with empty_store() as store:
        results = [store.ingest(tmp_path / name) for name in ("logs.pb", "s.pb", "logs.json")]

        assert [(each.new, each.rejected) for each in results] == [(2, 0), (2, 0), (0, 0)]
        assert rows(store, "select llm_calls, input_tokens from runs") == [(1, 12)]
        said = rows(store, "select role, text from messages order by seq")
        assert said == [("user", QUESTION), ("assistant", ANSWER)]


def test_log_records_of_one_instant_keep_their_order_and_their_number(tmp_path):
    place = {"traceId": "a" * 32, "spanId": "b" * 16, "timeUnixNano": "1700000000000000000"}
    name = [{"key": "event.name", "value": {"stringValue": "gen_ai.user.message"}}]
    records = [place | {"attributes": name, "body": {"stringValue": text}} for text in "yyx"]
    export = {"resourceLogs": [{"scopeLogs": [{"logRecords": [*records, {"traceId": "?"}]}]}]}

    lines, rejects, _ = read(tmp_path / "logs.json", json.dumps(export).encode())

    events = sorted(map(json.loads, lines), key=lambda event: event["metadata"]["seq"])
    assert [event["payload"]["body"] for event in events] == ["y", "y", "x"]
    assert len({event["event_id"] for event in events}) == 3
    assert events[0]["payload"]["name"] == "gen_ai.user.message"
    assert rejects == [
        "holds a log record that is not valid OTLP: it has the id '?', which is not 32 hex digits"
    ]


def older(text):
    return text.replace('"scopeSpans"', '"instrumentationLibrarySpans"').replace(
        '"scope"', '"instrumentationLibrary"'
    )


@pytest.mark.parametrize(
    "rewritten",
    [
        pytest.param(older, id="before scopes"),
        pytest.param(lambda text: older(text).replace("resourceSpans", "batches"), id="Tempo"),
        pytest.param(lambda text: f'{{"trace": {text}, "metrics": {{}}}}', id="Tempo's API v2"),
        pytest.param(lambda text: f'{{"result": {text}}}', id="Jaeger's API v3"),
    ],
)
def test_older_names_and_envelopes_give_the_same_text(tmp_path, rewritten):
    expected = read(tmp_path / "now.json", JSON[2])

    assert read(tmp_path / "then.json", rewritten(JSON[2].decode()).encode()) == expected
    assert len(expected[0]) == 2


def test_a_trace_after_many_metrics_is_found_and_metrics_alone_are_named(tmp_path):
    idle = (JSON[0] + b"\n") * 150

    assert len(read(tmp_path / "mixed.jsonl", idle + JSON[2] + b"\n")[0]) == 2
    assert read(tmp_path / "idle.jsonl", idle) == (
        [],
        [],
        ["holds OTLP metrics or profiles, and no traces"],
    )


@pytest.mark.parametrize(
    ("tail", "cause"),
    [
        (with_lengths([zstd(PROTOBUF[2])])[:-5], "it is cut off"),
        (with_lengths([zstd(PROTOBUF[2])[:-5]]), "is damaged zstd"),
        (b"\n\xff\xff\xff\xff\x07", "is larger than the limit of 64 MiB"),
        (with_lengths([zstd(bytes(65 * 2**20))]), "is larger than the limit of 64 MiB"),
    ],
    ids=["cut", "damaged", "huge field", "huge unpacked"],
)
def test_damage_keeps_the_messages_before_it(tmp_path, tail, cause):
    events, (reject,), _ = read(tmp_path / "t.pb", with_lengths([zstd(PROTOBUF[2])]) + tail)

    assert len(events) == 2
    assert cause in reject


@pytest.mark.slow
def test_a_document_over_the_limit_is_read_piece_by_piece(tmp_path):
    spans = [span for number in range(1, 34) for span in spans_of(number, "x" * 2**21)]
    # The resource follows the spans that it describes.
    group = {"scopeSpans": [{"spans": spans}]} | export_of([], team="blue")["resourceSpans"][0]
    group["scopeSpans"] = [{"spans": spans}]
    documents = [export_of(spans_of(50)), {"resourceSpans": [group]}, export_of(spans_of(51))]

    events, rejects, _ = read(tmp_path / "large.jsonl", jsonl(documents).encode())

    assert (len(events), rejects) == (35 * 3, [])
    assert sum(b'"resource":{"team":"blue"}' in event for event in events) == 33 * 3
