"""Spans made by the OpenTelemetry SDK and encoded by its exporter's own encoder."""

import base64
import json
import random
import struct

import pytest
from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import StatusCode
from shared_store import ingested
from traces import rows, snapshot, write_jsonl

TOTALS = "select llm_calls, input_tokens, output_tokens, tool_calls, delegations from runs"


class App:
    def __init__(self):
        self._exporter = InMemorySpanExporter()
        provider = TracerProvider(
            resource=Resource({"tracekit.architecture": "desk", "tracekit.task": "old"})
        )
        provider.add_span_processor(SimpleSpanProcessor(self._exporter))
        self._tracer = provider.get_tracer("app")

    def span(self, name, attributes=None):
        return self._tracer.start_as_current_span(name, attributes=attributes)

    def gen_ai(self, operation, attributes):
        prefixed = {
            f"gen_ai.{key}": value for key, value in attributes.items() if value is not None
        }
        return self.span(operation, {"gen_ai.operation.name": operation, **prefixed})

    def agent(self, name):
        return self.gen_ai("invoke_agent", {"agent.name": name, "usage.input_tokens": 9999})

    def chat(self, input=10, output=1, asked=None, said=None, **usage):
        def messages(role, text):
            return text and json.dumps(
                [{"role": role, "parts": [{"type": "text", "content": text}]}]
            )

        usage = {f"usage.{key}": value for key, value in usage.items()}
        content = {
            "input.messages": messages("user", asked),
            "output.messages": messages("assistant", said),
        }
        return self.gen_ai(
            "chat", {"usage.input_tokens": input, "usage.output_tokens": output, **usage, **content}
        )

    def tool(self, name, result=None):
        return self.gen_ai("execute_tool", {"tool.name": name, "tool.call.result": result})

    def open_inference(self, kind, name, **attributes):
        dotted = {key.replace("__", "."): value for key, value in attributes.items()}
        return self.span(name, {"openinference.span.kind": kind, **dotted})

    @property
    def spans(self):
        return list(self._exporter.get_finished_spans())

    def file(self, spans=None):
        return {"t.pb": encode_spans(spans or self.spans).SerializeToString()}

    def save(self, path, spans=None):
        path.write_bytes(encode_spans(spans or self.spans).SerializeToString())
        return path


def as_otlp_json(spans):
    def with_hex_ids(value):
        for key in {"traceId", "spanId", "parentSpanId"} & value.keys():
            value[key] = base64.b64decode(value[key]).hex().upper()
        return value

    return json.loads(json.dumps(MessageToDict(encode_spans(spans))), object_hook=with_hex_ids)


def leaf(span):
    with span:
        pass


def desk_app():
    app = App()
    root = {
        "tracekit.task": "loan",
        "tracekit.trial": 3,
        "tracekit.passed": False,
        "tracekit.label.v": "b",
    }
    with app.span("request", root), app.agent("boss"):
        leaf(app.chat(100, 10, asked="Lend the book unless it is reserved."))
        with app.tool("ask"), app.span("plumbing"), app.agent("clerk"):
            with app.tool("find_book") as failing:
                failing.set_status(StatusCode.ERROR, "timeout")
            leaf(app.tool("find_book", '{"shelf": 4, "reserved": true}'))
            leaf(app.chat(20, 2, said="It is on shelf 4."))
    return app


@pytest.fixture
def desk():
    return desk_app()


DESK = desk_app()


@ingested(DESK.file())
def test_a_trace_is_a_run(store):
    trace_id = f"{DESK.spans[0].context.trace_id:032x}"
    query = (
        "select run_id, architecture, task, trial, labels, outcome, events, tool_errors from runs"
    )
    assert rows(store, query) == [(trace_id, "desk", "loan", 3, '{"v":"b"}', "fail", 9, 1)]
    assert rows(store, TOTALS) == [(2, 120, 12, 2, 1)]
    assert rows(store, "select name, role, tokens, subtree_tokens from agents order by seq") == [
        ("boss", "supervisor", 110, 132),
        ("clerk", "worker", 22, 22),
    ]
    assert rows(store, "select cause, agent, subject from failures") == [
        ("lost_fact", "clerk", "reserved")
    ]
    query = """select payload -> 'attributes' ->> 'gen_ai.usage.input_tokens' from events
        where payload ->> 'name' = 'invoke_agent'"""
    assert rows(store, query) == [("9999",)] * 2


@pytest.mark.slow
def test_any_order_split_or_encoding_gives_the_same(load, desk, tmp_path):
    whole = snapshot(load(desk.save(tmp_path / "whole.pb")))
    spans = random.Random(3).sample(desk.spans, len(desk.spans))
    framed = b"".join(
        struct.pack(">I", len(request)) + request
        for request in (encode_spans([span]).SerializeToString() for span in spans[:4])
    )
    (tmp_path / "collector.bin").write_bytes(framed)
    store = load(tmp_path / "collector.bin")
    store.ingest(write_jsonl(tmp_path / "lines.json", [as_otlp_json([span]) for span in spans[2:]]))
    assert snapshot(store) == whole
    (tmp_path / "one.json").write_text(json.dumps(as_otlp_json(spans), indent=2))
    again = store.ingest(tmp_path / "one.json", tmp_path / "whole.pb")
    assert (again.new, again.already_there, again.rejected) == (0, 18, 0)


def calls_alone():
    desk = desk_app()
    return desk.file([span for span in desk.spans if span.name in ("chat", "execute_tool")])


@ingested(calls_alone())
def test_spans_under_a_missing_parent_still_count(store):
    assert rows(store, "select outcome, llm_calls, input_tokens from runs") == [
        ("incomplete", 2, 120)
    ]


def nested_calls():
    app = App()
    with app.agent("a"):
        with app.chat(100, 10), app.span("http"):
            leaf(
                app.open_inference(
                    "LLM", "wrapped", llm__token_count__prompt=100, llm__token_count__completion=10
                )
            )
        with app.chat(7, 1), app.tool("summarise"):
            leaf(app.chat(30, 3))
        with app.chat(3, 3):
            leaf(app.chat(1, 1))
            leaf(app.chat(2, 2))
    return app.file()


@ingested(nested_calls())
def test_each_token_counts_once(store):
    assert rows(store, TOTALS) == [(5, 140, 17, 1, 0)]


def usage_conventions():
    app = App()
    with app.agent("a"):
        leaf(app.chat(100, 50, cache_read_input_tokens=60, reasoning_tokens=20, total_tokens=150))
        leaf(
            app.chat(
                10,
                5,
                cache_read_input_tokens=60,
                cache_creation_input_tokens=30,
                reasoning_tokens=20,
            )
        )
        leaf(app.chat(100, 50, cache_read_input_tokens=60, reasoning_tokens=20, total_tokens=230))
        leaf(app.chat(None, None, prompt_tokens="8", completion_tokens=-1))
    return app.file()


@ingested(usage_conventions())
def test_cached_and_reasoning_tokens_end_up_inside(store):
    query = (
        "select input_tokens, output_tokens, cached_input_tokens from llm_calls order by started_at"
    )
    assert rows(store, query) == [
        (100, 50, 60),
        (100, 25, 60),
        (160, 70, 60),
        (8, None, None),
    ]


def frameworks():
    app = App()

    def call(**attributes):
        leaf(app.open_inference("LLM", "generation", llm__token_count__prompt=1, **attributes))

    def inside(name):
        return json.dumps({"lc_agent_name": name})

    with app.open_inference("AGENT", "workflow"):
        with app.open_inference("AGENT", "triage", agent__name="triage"):
            call()
            leaf(app.open_inference("TOOL", "handoff to billing"))
        with app.open_inference("AGENT", "billing.run"):
            call()
    with app.open_inference("CHAIN", "graph", metadata=inside("planner")):
        call(metadata=inside("planner"))
        with (
            app.open_inference("TOOL", "ask", tool__name="ask", metadata=inside("planner")),
            app.open_inference("CHAIN", "graph", metadata=inside("coder")),
            app.open_inference("CHAIN", "model", metadata=inside("coder")),
        ):
            call(metadata=inside("coder"))
    with app.span("script"):
        call()
    return app.file()


@ingested(frameworks())
def test_framework_rules(store):
    assert rows(store, "select name, role, depth, llm_calls from agents order by started_at") == [
        ("triage", "peer", 0, 1),
        ("billing", "peer", 0, 1),
        ("planner", "supervisor", 0, 1),
        ("coder", "worker", 1, 1),
        ("agent", "agent", 0, 1),
    ]
    query = "select from_agent, to_agent from handoffs where kind = 'peer'"
    assert rows(store, query) == [("triage", "billing")]
    assert rows(store, "from tool_calls") == []


def without_content():
    app = App()
    with app.span("request", {"tracekit.passed": False}), app.agent("boss"):
        with app.tool("ask"), app.agent("clerk"):
            for _ in range(3):
                leaf(app.tool("find_book"))
        leaf(app.chat())
    return app.file()


@ingested(without_content())
def test_without_content_the_detectors_are_quiet_and_say_so(store, cli):
    assert cli("sql", "from findings").stdout == "No rows.\n"
    assert "Content is absent" in " ".join(cli("explain", "t.pb").stdout.split())


@pytest.mark.slow
def test_a_bad_span_is_rejected_alone(load, desk, tmp_path):
    request = as_otlp_json(desk.spans)
    request["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["traceId"] = "xyz"
    store = load(desk.save(tmp_path / "one.pb", desk.spans[1:2]))
    result = store.ingest(write_jsonl(tmp_path / "t.json", [request, {"resourceSpans": 5}]))
    assert (result.new, result.rejected) == (7, 2)
    assert "not 32 hex digits" in result.messages[0]
    cut = tmp_path / "cut.pb"
    cut.write_bytes((tmp_path / "one.pb").read_bytes()[:-9])
    assert "not an OTLP protobuf message" in store.ingest(cut).messages[0]
