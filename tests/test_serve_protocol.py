"""What the receiver answers, by the OTLP/HTTP specification, and whom it turns away."""

import base64
import gzip
import json
import zlib
from itertools import count

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from processes import JSON, PROTOBUF, Server, encoded, export_of, spans_of, trace_id

MIB = 2**20
both_encodings = pytest.mark.parametrize("encoding", [JSON, PROTOBUF])
run_numbers = count(1)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("open") / "s.duckdb") as server:
        yield server
        status, printed = server.stop()
        assert (status, "Traceback" in printed) == (0, False), printed


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    path = tmp_path_factory.mktemp("locked") / "s.duckdb"
    with Server(path, env={"TRACEKIT_TOKEN": "s3cret"}) as server:
        yield server


def refusal(answer, encoding=JSON):
    """The status, and the message of the Status in the body."""
    assert answer.headers["Content-Type"] == encoding
    if encoding == PROTOBUF:
        return answer.status, Status.FromString(answer.body).message
    return answer.status, json.loads(answer.body)["message"]


def events_of(server, number):
    return server.rows(f"select count(*) from events where run_id = '{trace_id(number)}'")[0][0]


@pytest.mark.slow
def test_each_encoding_and_compression_is_stored_and_answered_in_kind(server):
    sent = []
    for encoding, empty_response in ((JSON, b"{}"), (PROTOBUF, b"")):
        for coding, pack in (("", bytes), ("GZIP", gzip.compress), ("deflate", zlib.compress)):
            sent.append(number := next(run_numbers))
            body = pack(encoded(export_of(spans_of(number)), encoding))
            answer = server.post(body, encoding, {"Content-Encoding": coding})
            assert (answer.status, answer.body) == (200, empty_response)
            assert answer.headers["Content-Type"] == encoding

    assert (
        server.rows(
            "select source, events, llm_calls, tool_calls, input_tokens, output_tokens from runs "
            f"where run_id in {list(map(trace_id, sent))}"
        )
        == [("otlp-receiver", 3, 1, 1, 10, 5)] * 6
    )


def test_a_span_sent_again_in_the_other_encoding_is_the_same_span(server):
    values = {
        "text": ({"stringValue": "naïve\n🙂"}, "naïve\n🙂"),
        "empty": ({"stringValue": ""}, ""),
        "unset": ({}, None),
        "no": ({"boolValue": False}, False),
        "zero": ({"intValue": "0"}, 0),
        "least": ({"intValue": str(-(2**63))}, -(2**63)),
        "whole": ({"doubleValue": 2}, 2.0),
        "nan": ({"doubleValue": "NaN"}, "NaN"),
        "low": ({"doubleValue": "-Infinity"}, "-Infinity"),
        "bytes": ({"bytesValue": "AP8="}, "AP8="),
        "list": ({"arrayValue": {"values": [{"intValue": 1}, {"stringValue": "a"}]}}, [1, "a"]),
        "map": (
            {"kvlistValue": {"values": [{"key": "k", "value": {"arrayValue": {}}}]}},
            {"k": []},
        ),
    }
    pairs = [{"key": key, "value": value} for key, (value, _) in values.items()]
    span = spans_of(number := next(run_numbers))[2] | {
        "attributes": pairs,
        "kind": 3,
        "flags": 0x301,
        "traceState": "a=b",
        "status": {"code": 2, "message": "broke"},
        "events": [{"name": "exception", "timeUnixNano": "5", "attributes": pairs}],
        "links": [{"traceId": "12" * 16, "spanId": "34" * 8, "attributes": pairs}],
    }
    for encoding in (PROTOBUF, JSON):
        assert server.post(export_of([span], host="h"), encoding).status == 200

    ((payload,),) = server.rows(f"select payload from events where run_id = '{trace_id(number)}'")
    plain = {key: value for key, (_, value) in values.items()}
    assert json.loads(payload) == {
        "name": "invoke_agent",
        "kind": "CLIENT",
        "end_time_ns": int(span["endTimeUnixNano"]),
        "status": "ERROR",
        "status_message": "broke",
        "remote_parent": True,
        "trace_state": "a=b",
        "attributes": plain,
        "events": [{"name": "exception", "time_ns": 5, "attributes": plain}],
        "links": [{"trace_id": "12" * 16, "span_id": "34" * 8, "attributes": plain}],
        "resource": {"host": "h"},
    }
    assert server.rows(f"from rejects where contains(raw, '{trace_id(number)}')") == []


def test_json_as_other_exporters_write_it_is_taken(server):
    span = spans_of(number := next(run_numbers))[0] | {"newField": 1}
    span["traceId"] = span["traceId"].upper()
    span["attributes"] = [{"key": "cut", "value": {"newValue": 1, "stringValue": "a\ud83d"}}]
    body = json.dumps(export_of([span]), indent=2).encode("utf-8-sig")

    # With no length, the body goes in chunks.
    answer = server.post(iter([body[:50], body[50:]]), "Application/JSON; charset=utf-8")

    assert (answer.status, answer.body) == (200, b"{}")
    assert server.rows(
        f"select payload ->> '$.attributes.cut' from events where run_id = '{trace_id(number)}'"
    ) == [("a\ufffd",)]


@both_encodings
def test_bad_spans_make_a_partial_success_and_are_kept(server, encoding):
    spans = spans_of(number := next(run_numbers))
    spans[0]["spanId"], spans[1]["spanId"] = "", "abcd"

    answer = server.post(export_of(spans), encoding)

    assert answer.status == 200
    if encoding == JSON:
        partial = json.loads(answer.body)["partialSuccess"]
        rejected, message = int(partial["rejectedSpans"]), partial["errorMessage"]
    else:
        partial = ExportTraceServiceResponse.FromString(answer.body).partial_success
        rejected, message = partial.rejected_spans, partial.error_message
    assert rejected == 2
    assert "no spanId" in message
    assert events_of(server, number) == 1
    assert len(server.rows(f"from rejects where contains(raw, '{trace_id(number)}')")) == 2


@pytest.mark.parametrize(
    ("body", "encoding", "response"),
    [(b"", PROTOBUF, b""), (b"{}", JSON, b"{}"), (b'{"resourceSpans": []}', JSON, b"{}")],
)
def test_an_empty_request_is_a_success(server, body, encoding, response):
    answer = server.post(body, encoding)
    assert (answer.status, answer.body) == (200, response)


def test_json_with_unknown_fields_alone_gets_a_warning(server):
    answer = server.post({"event_id": "e1"})
    assert answer.status == 200
    assert "nothing was stored" in json.loads(answer.body)["partialSuccess"]["errorMessage"]


@pytest.mark.parametrize(
    ("body", "encoding", "coding", "cause"),
    [
        pytest.param(b'{"resourceSpans": [', JSON, "", "valid JSON", id="cut"),
        pytest.param(b"[]", JSON, "", "JSON object", id="array"),
        pytest.param(b'{"a": "\xff"}', JSON, "", "valid JSON", id="not UTF-8"),
        pytest.param(b"[" * 100_000, JSON, "", "nests too deeply", id="deep"),
        pytest.param(b'{"resourceSpans": [1]}', JSON, "", "not shaped like", id="shape"),
        pytest.param(b"\n\x7fshort", PROTOBUF, "", "not an OTLP protobuf", id="protobuf"),
        pytest.param(b"plain", PROTOBUF, "gzip", "not valid gzip", id="not gzip"),
        pytest.param(gzip.compress(b"{}")[:-4], JSON, "gzip", "not valid gzip", id="cut gzip"),
        pytest.param(zlib.compress(b"{}")[:-2], JSON, "deflate", "cut off", id="cut deflate"),
    ],
)
def test_a_body_that_cannot_be_decoded_gets_400(server, body, encoding, coding, cause):
    status, message = refusal(server.post(body, encoding, {"Content-Encoding": coding}), encoding)
    assert status == 400
    assert cause in message


def test_other_types_codings_paths_and_methods_are_named(server):
    assert refusal(server.post(b"{}", "text/plain"))[0] == 415
    assert refusal(server.post(b"", PROTOBUF, {"Content-Encoding": "br"}), PROTOBUF)[0] == 415
    metrics = server.request("POST", "/v1/metrics", b"", {"Content-Type": PROTOBUF})
    advice = "tracekit takes only traces, at /v1/traces, and logs, at /v1/logs."
    assert refusal(metrics, PROTOBUF) == (404, advice)
    assert server.request("GET", "/v1/traces").status == 405


def test_a_body_declared_too_large_is_refused_before_it_is_sent(server):
    answer = server.post(b"", PROTOBUF, {"Content-Length": str(64 * MIB + 1)})
    assert refusal(answer, PROTOBUF)[0] == 413


def test_a_chunked_body_is_bounded_too(server):
    assert refusal(server.post(b" " * MIB for _ in range(65)))[0] == 413


@pytest.mark.parametrize(("coding", "pack"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_the_size_after_decompression_is_bounded(server, coding, pack):
    answer = server.post(pack(b" " * 65 * MIB, 1), JSON, {"Content-Encoding": coding})
    assert refusal(answer)[0] == 413


@pytest.mark.slow
def test_a_small_body_that_would_make_huge_or_countless_events_is_refused(server):
    spans = spans_of(number := next(run_numbers)) * 1000
    status, message = refusal(server.post(export_of(spans, notes="x" * MIB)))
    assert (status, "256 MiB" in message) == (413, True)
    status, message = refusal(server.post(export_of([{}] * 250_001)))
    assert (status, "250,000 spans" in message) == (413, True)
    assert events_of(server, number) == 0


@pytest.mark.parametrize("host", ["localhost:4318", "LOCALHOST", "127.0.0.1", "[::1]:4318"])
def test_loopback_names_are_let_in(server, host):
    assert server.post({}, headers={"Host": host}).status == 200


@pytest.mark.parametrize(
    "host",
    ["site.example", "localhost.site.example", "127.0.0.1.site.example:80", "a@localhost", ""],
)
def test_other_host_headers_can_neither_write_nor_read(server, host):
    assert refusal(server.post({}, headers={"Host": host}))[0] == 403
    assert server.request("GET", "/", headers={"Host": host}).status == 403


def test_no_other_origin_can_write(server):
    export = export_of(spans_of(number := next(run_numbers)))
    for origin in ("https://site.example", "null", "http://127.0.0.1:1"):
        assert refusal(server.post(export, headers={"Origin": origin}))[0] == 403
        preflight = server.request("OPTIONS", "/v1/traces", headers={"Origin": origin})
        assert (preflight.status, preflight.headers["Access-Control-Allow-Origin"]) == (403, None)
    assert events_of(server, number) == 0
    assert server.post(export, headers={"Origin": server.url}).status == 200


def test_a_write_needs_the_bearer_token(locked):
    password = f"Basic {base64.b64encode(b'me:s3cret').decode()}"
    for offered in ("", "Bearer", "Bearer s3cre", "Bearer s3crét", "s3cret", password):
        answer = locked.post(export_of(spans_of(1)), PROTOBUF, {"Authorization": offered})
        assert refusal(answer, PROTOBUF)[0] == 401
        assert answer.headers["WWW-Authenticate"] == "Bearer"
    assert events_of(locked, 1) == 0
    assert (
        locked.post(export_of(spans_of(1)), JSON, {"Authorization": "bearer s3cret"}).status == 200
    )
    assert events_of(locked, 1) == 3


def test_the_pages_take_the_token_as_a_browsers_password(locked):
    def page(credentials):
        header = {"Authorization": f"Basic {base64.b64encode(credentials).decode()}"}
        return locked.request("GET", "/", headers=header)

    challenge = locked.request("GET", "/")
    assert (challenge.status, challenge.headers["WWW-Authenticate"].split()[0]) == (401, "Basic")
    assert page(b"me:wrong").status == 401
    assert page(b"me:s3cret").status == 200
