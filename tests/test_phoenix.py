"""Phoenix's exports, LangSmith's posts and patches, and other back ends' tables."""

import csv
import io
import json

import pyarrow
import pytest
import test_backends as backends
from shared_store import ingested
from test_tables import delimited, parquet
from traces import jsonl, rows

FIGURES = "select llm_calls, tool_calls, tool_errors, input_tokens, output_tokens from runs"
ASKED = [{"message.role": "user", "message.content": "[1, 2]"}]
CALL = {"tool_call.function.name": "add", "tool_call.function.arguments": '{"n": 2}'}


def frame(trace, name="clerk"):
    """As `get_spans_dataframe` gives them."""
    own = [
        {"name": name, "span_kind": "AGENT", "attributes.metadata": {"team": "a"}},
        {
            "name": name,
            "span_kind": "LLM",
            "attributes.llm.model_name": "m",
            "attributes.llm.token_count.prompt": 30.0,
            "attributes.llm.token_count.completion": 4.0,
            "attributes.llm.input_messages": ASKED,
            "attributes.llm.output_messages": [
                {"message.role": "assistant", "message.tool_calls": [CALL]}
            ],
        },
        {"name": "add", "span_kind": "TOOL", "status_code": "ERROR"},
    ]
    own[2] |= {"attributes.tool.name": "add", "attributes.input.value": '{"n": 2}'}
    columns = dict.fromkeys(key for span in own for key in span)
    return [
        columns
        | {"context.span_id": f"{n + 1:016x}", "context.trace_id": f"e{trace:031x}"}
        | {"parent_id": f"{1:016x}" if n else None, "start_time": f"2026-07-06 09:00:0{n}+00:00"}
        | {"end_time": f"2026-07-06 09:00:0{n + 1 if n else 3}+00:00"}
        | span
        for n, span in enumerate(own)
    ]


def from_the_api(trace):
    flat = {"llm.input_messages.0.message.role": "user"}
    flat |= {"llm.input_messages.0.message.content": "[1, 2]"}
    flat |= {f"llm.output_messages.0.message.tool_calls.0.{key}": CALL[key] for key in CALL}
    flat |= {"llm.output_messages.0.message.role": "assistant"}
    return [
        {key: row[key] for key in row if "." not in key}
        | {"context": {key: row[f"context.{key}"] for key in ("trace_id", "span_id")}}
        | {
            "attributes": {
                key.removeprefix("attributes."): value
                for key, value in row.items()
                if key.startswith("attributes.") and isinstance(value, str | float)
            }
            | (flat if row["span_kind"] == "LLM" else {})
        }
        for row in frame(trace)
    ]


@pytest.mark.parametrize(
    "trace",
    [
        {"spans.jsonl": jsonl(frame(1))},
        {"spans.csv": delimited(frame(2), repr)},
        {"spans.parquet": parquet(pyarrow.Table.from_pylist(frame(3)))},
        {"spans.json": json.dumps(from_the_api(4))},
        {"page.json": json.dumps({"data": from_the_api(5), "next_cursor": None})},
    ],
    ids=lambda files: next(iter(files)),
)
def test_phoenixs_spans_in_each_form(store, trace):
    assert rows(store, FIGURES) == [(1, 1, 1, 30, 4)]
    assert rows(store, "select text from messages where role = 'user'") == [("[1, 2]",)]
    assert rows(store, "select tool_name, arguments ->> 'n' from tool_calls") == [("add", "2")]
    assert rows(store, "select duration_s from runs") == [(3.0,)]


def traced_twice():
    agent, outer, _ = frame(6)
    outer |= {"attributes.llm.token_count.prompt": None}
    inner = outer | {"context.span_id": "9" * 16, "start_time": "2026-07-06 09:00:01.1+00:00"}
    return [agent, outer | {"attributes.metadata": {"ls_model_type": "chat"}}, inner]


@ingested({"spans.jsonl": jsonl(traced_twice())})
def test_a_request_that_two_instrumentations_traced_is_one_call(store):
    assert rows(store, "select llm_calls, framework from runs") == [(1, "langchain")]


def halves(trace):
    ids = {"trace_id": trace, "id": f"{trace}-call", "parent_run_id": trace}
    root = {"trace_id": trace, "id": trace}
    start, end = {"start_time": "2026-07-06T09:00:00"}, {"end_time": "2026-07-06T09:00:02"}
    usage = {"usage_metadata": {"input_tokens": 12, "output_tokens": 3}}
    posts = [root | start | {"run_type": "chain"}, ids | start | {"run_type": "llm"}]
    return posts, [ids | end | {"outputs": usage, "error": None}, root | end]


def as_lines(posts, patches):
    marked = [run | {"operation": "post"} for run in posts]
    return marked + [run | {"operation": "patch"} for run in patches]


@pytest.mark.parametrize(
    "trace",
    [
        {"lines.jsonl": jsonl(as_lines(*halves("a")))},
        {"reversed.jsonl": jsonl(as_lines(*halves("b"))[::-1])},
        {"batches.jsonl": jsonl([{"post": halves("c")[0]}, {"patch": halves("c")[1]}])},
    ],
    ids=lambda files: next(iter(files)),
)
def test_a_langsmith_post_and_its_patch_are_one_span(store, trace):
    assert rows(store, FIGURES) == [(1, 0, 0, 12, 3)]
    assert rows(store, "select duration_s from runs") == [(2.0,)]


def langfuse_csv():
    """Each cell is JSON, and null is an empty string."""
    call = {"id": "o1", "traceId": "quoted", "type": "GENERATION", "parentObservationId": ""}
    call |= {"startTime": "2026-07-06T09:00:00.000Z", "usageDetails": {"input": 8, "output": 2}}
    text = io.StringIO()
    csv.writer(text).writerows([call, map(json.dumps, call.values())])
    return text.getvalue()


@ingested({"observations.csv": langfuse_csv()})
def test_langfuses_table(store):
    assert rows(store, FIGURES) == [(1, 0, 0, 8, 2)]


def mlflow_rows(number):
    trace = backends.mlflow(number)
    return [{"trace_id": "tr-1", "trace": json.dumps(trace), "spans": trace["data"]["spans"]}]


@ingested(
    {"traces.json": json.dumps(backends.mlflow(1)), "traces.csv": delimited(mlflow_rows(2), repr)}
)
def test_mlflows_table_gives_what_its_json_does(store):
    one, other = rows(store, FIGURES)
    assert one == other
    assert one[0] > 0
