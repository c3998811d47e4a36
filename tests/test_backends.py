"""One small run, in each shape that a tracing back end exports."""

import base64
import json
from datetime import UTC, datetime

import pyarrow
import pyarrow.parquet
import pytest
from new_stores import empty_store
from traces import jsonl, rows, write

SECOND = 1_772_355_600
QUESTION = [{"role": "user", "content": "When is the ferry?"}]
REPLY = {"role": "assistant", "content": "At noon."}
# An agent makes a call of 100 (of which 40 cached) + 7 tokens, and then a tool of its fails.
STEPS = {"agent": (1, None, 0, 3), "call": (2, 1, 1, 2), "tool": (3, 1, 2, 3)}


def iso(offset, separator="T"):
    return datetime.fromtimestamp(SECOND + offset, UTC).replace(tzinfo=None).isoformat(separator)


def jaeger(trace):
    tags = {
        "agent": {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "porter"},
        "call": {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": "swift-1",
            "gen_ai.usage.input_tokens": 100,
            "gen_ai.usage.cache_read.input_tokens": 40,
            "gen_ai.usage.output_tokens": 7,
        },
        "tool": {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": "timetable",
            "error": True,
            "otel.status_description": "Closed.",
        },
    }
    kinds = {str: "string", int: "int64", bool: "bool"}
    spans = [
        {
            "traceID": f"{trace:x}",
            "spanID": f"{id:x}",
            "operationName": step,
            "references": [{"refType": "CHILD_OF", "traceID": f"{trace:x}", "spanID": f"{parent}"}]
            if parent
            else [],
            "startTime": (SECOND + start) * 10**6,
            "duration": (end - start) * 10**6,
            "tags": [{"key": k, "type": kinds[type(v)], "value": v} for k, v in tags[step].items()],
            "processID": "p1",
        }
        for step, (id, parent, start, end) in STEPS.items()
    ]
    task = {"key": "tracekit.task", "type": "string", "value": "ferry"}
    return {
        "traceID": f"{trace:x}",
        "spans": spans,
        "processes": {"p1": {"serviceName": "quay", "tags": [task]}},
    }


def langfuse(trace, snake=False):
    own = {
        "agent": {
            "type": "AGENT",
            "name": "porter",
            "usageDetails": {"input": 999},
            "totalCost": 9,
        },
        "call": {
            "type": "GENERATION",
            "model": "swift-1",
            "input": json.dumps(QUESTION),
            "output": REPLY,
            "usageDetails": {"input": 60, "input_cached_tokens": 40, "output": 7, "total": 107},
            "costDetails": {"total": 0.25},
        },
        "tool": {"type": "TOOL", "name": "timetable", "level": "ERROR", "statusMessage": "Closed."},
    }
    observations = [
        {
            "id": f"o{id}",
            "traceId": f"{trace:032x}",
            "parentObservationId": f"o{parent}" if parent else "" if snake else None,
            "startTime": iso(start, " ") if snake else iso(start) + "Z",
            "endTime": iso(end, " ") if snake else iso(end) + "Z",
        }
        | own[step]
        for step, (id, parent, start, end) in STEPS.items()
    ]
    return list(map(in_snake_case, observations)) if snake else observations


def in_snake_case(record):
    def renamed(key):
        return "".join(f"_{each.lower()}" if each.isupper() else each for each in key)

    return {renamed(key).replace("model", "provided_model_name"): record[key] for key in record}


def langfuse_trace(trace, **fields):
    return {
        "id": f"{trace:032x}",
        "timestamp": iso(0),
        "htmlPath": "/t",
        "observations": langfuse(trace),
    } | fields


def score(trace, name, value, kind):
    return {
        "id": name,
        "traceId": f"{trace:032x}",
        "name": name,
        "value": value,
        "dataType": kind,
        "source": "EVAL",
    }


def mlflow(trace, version=3, **info):
    own = {
        "agent": ("porter", {"mlflow.spanType": "AGENT"}),
        "call": (
            "Completions",
            {
                "mlflow.spanType": "CHAT_MODEL",
                "mlflow.spanInputs": {"model": "swift-1", "messages": QUESTION},
                "mlflow.spanOutputs": {"choices": [{"message": REPLY}]},
                "mlflow.llm.model": "swift-1",
                "mlflow.chat.tokenUsage": {
                    "input_tokens": 100,
                    "output_tokens": 7,
                    "total_tokens": 107,
                    "cache_read_input_tokens": 40,
                },
            },
        ),
        "tool": ("timetable", {"mlflow.spanType": "TOOL"}),
    }
    spans = []
    for step, (id, parent, start, end) in STEPS.items():
        name, fields = own[step]
        fields = {
            key: json.dumps(value)
            for key, value in (fields | {"mlflow.traceRequestId": "tr"}).items()
        }
        status, start, end = (
            "ERROR" if step == "tool" else "OK",
            (SECOND + start) * 10**9,
            (SECOND + end) * 10**9,
        )
        older = {
            "context": {"trace_id": f"0x{trace:032x}", "span_id": f"0x{id:016x}"},
            "parent_id": parent and f"0x{parent:016x}",
            "start_time": start,
            "end_time": end,
            "status_code": status,
        }
        newer = {
            "trace_id": base64.b64encode(trace.to_bytes(16)).decode(),
            "span_id": base64.b64encode(id.to_bytes(8)).decode(),
            "parent_span_id": parent and base64.b64encode(parent.to_bytes(8)).decode(),
            "start_time_unix_nano": start,
            "end_time_unix_nano": end,
            "status": {"code": f"STATUS_CODE_{status}"},
        }
        spans.append({"name": name, "attributes": fields} | (newer if version == 3 else older))
    return {"info": info, "data": {"spans": spans}}


def langsmith(trace, **root):
    counts = {"prompt_tokens": 100, "completion_tokens": 7, "total_cost": "0.25"}
    own = {
        "agent": {"run_type": "chain", "name": "porter"} | counts | root,
        "call": counts
        | {
            "run_type": "llm",
            "name": "ChatAcme",
            "inputs": {"messages": QUESTION},
            "outputs": {"choices": [{"message": REPLY}]},
            "extra": {"metadata": {"ls_model_name": "swift-1"}},
            "prompt_token_details": {"cache_read": 40},
        },
        "tool": {"run_type": "tool", "name": "timetable", "error": "Closed."},
    }
    return [
        # Ids that are ordered by time start alike.
        {
            "id": f"01900000-0000-7000-8000-{id:012x}",
            "trace_id": f"{trace:032x}",
            "parent_run_id": parent and f"01900000-0000-7000-8000-{parent:012x}",
            "start_time": iso(start),
            "end_time": iso(end),
        }
        | own[step]
        for step, (id, parent, start, end) in STEPS.items()
    ]


def nested(runs):
    return runs[0] | {"child_runs": [run | {"trace_id": None} for run in runs[1:]]}


def as_parquet(runs):
    names = dict.fromkeys(name for run in runs for name in run)
    columns = {name: [run.get(name) for run in runs] for name in names}
    for name in ("inputs", "outputs", "extra", "prompt_token_details"):
        columns[name] = [value and json.dumps(value) for value in columns[name]]
    for name in ("start_time", "end_time"):
        columns[name] = list(map(datetime.fromisoformat, columns[name]))
    sink = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(pyarrow.table(columns), sink)
    return sink.getvalue().to_pybytes()


SHAPES = {
    "jaeger download.json": lambda n: {"data": [jaeger(n)], "total": 0},
    "jaeger trace.json": jaeger,
    "langfuse download.json": lambda n: {"trace": langfuse_trace(n), "observations": langfuse(n)},
    "langfuse api trace.json": langfuse_trace,
    "langfuse api page.json": lambda n: {"data": langfuse(n), "meta": {}},
    "langfuse table.json": langfuse,
    "langfuse batch.jsonl": lambda n: jsonl(langfuse(n, snake=True)).encode(),
    "mlflow 3.json": mlflow,
    "mlflow 2.json": lambda n: mlflow(n, version=2),
    "mlflow search.json": lambda n: {"traces": [mlflow(n)]},
    "mlflow frame.json": lambda n: [{"trace_id": "tr", "trace": json.dumps(mlflow(n))}],
    "mlflow artifact.json": lambda n: mlflow(n)["data"],
    "langsmith runs.jsonl": lambda n: jsonl(langsmith(n)).encode(),
    "langsmith api.json": lambda n: {"runs": langsmith(n), "cursors": {}},
    "langsmith tree.json": lambda n: nested(langsmith(n)),
    "langsmith bulk.parquet": lambda n: as_parquet(langsmith(n)),
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    for number, (name, shape) in enumerate(SHAPES.items(), start=1):
        write(folder / name, shape(number))
    with empty_store() as store:
        result = store.ingest(folder)
        assert (result.rejected, rows(store, "from skipped_files")) == (0, [])
        yield store


@pytest.mark.parametrize("name", SHAPES)
def test_every_shape_gives_the_same_run(store, name):
    its = f"where run_id = '{list(SHAPES).index(name) + 1:032x}'"
    figures = "llm_calls, input_tokens, cached_input_tokens, output_tokens, tool_calls, tool_errors"

    assert rows(store, f"select {figures}, model from runs {its}") == [
        (1, 100, 40, 7, 1, 1, "swift-1")
    ]
    assert rows(store, f"select epoch(started_at), duration_s from runs {its}") == [(SECOND, 3)]
    assert rows(store, f"select tool_name from tool_calls {its}") == [("timetable",)]
    if name.startswith("lang"):
        assert rows(store, f"select cost_usd from runs {its}") == [(0.25,)]
    if name.startswith("jaeger"):
        assert rows(store, f"select task from runs {its}") == [("ferry",)]
    else:
        said = rows(store, f"select text from messages {its} and role <> 'tool' order by seq")
        assert said == [("When is the ferry?",), ("At noon.",)]


@pytest.fixture
def scored(tmp_path):
    def assessment(name, value, **fields):
        return {"assessment_name": name, "feedback": {"value": value}, **fields}

    toxic = [score(1, "toxicity", 1, "BOOLEAN"), score(1, "correctness", 0.9, "NUMERIC")]
    judged = [assessment("correctness", "yes", valid=False), assessment("correctness", "no")]
    feedback = {"correctness": {"n": 1, "avg": 1.0}, "toxicity": {"n": 1, "avg": 0.0}}
    experiment = {"reference_example_id": "e1", "session_name": "baseline"}
    write(tmp_path / "1.json", langfuse_trace(1, scores=toxic))
    write(tmp_path / "2.json", langfuse(2))
    write(tmp_path / "2 scores.json", [in_snake_case(score(2, "passed", 0, "BOOLEAN"))])
    write(tmp_path / "3.json", mlflow(3, assessments=judged, tags={"tracekit.task": "ferry"}))
    write(tmp_path / "4.json", langsmith(4, feedback_stats=feedback, **experiment))
    return tmp_path


def test_every_score_is_kept_and_only_a_plain_verdict_decides(load, scored):
    store = load(scored)

    assert rows(store, "select outcome, task, architecture from runs order by run_id") == [
        ("ungraded", None, None),
        ("fail", None, None),
        ("fail", "ferry", None),
        ("pass", "e1", "baseline"),
    ]
    kept = rows(store, "select scorer, score from grades where run_id like '%1' order by scorer")
    assert kept == [("correctness", 0.9), ("toxicity", 1.0)]


def test_a_chosen_score_decides(load, scored):
    outcomes = rows(load(scored, scorer="toxicity"), "select outcome from runs order by run_id")
    assert outcomes == [("pass",), ("ungraded",), ("ungraded",), ("fail",)]


def test_a_trace_of_langfuses_older_sdk_is_held_together_by_the_trace(load, tmp_path):
    call = {"type": "GENERATION", "traceId": "t", "startTime": iso(1), "model": "swift-1"}
    observations = [
        call
        | {
            "id": "a",
            "usage": {"input": 5, "output": 1, "unit": "TOKENS"},
            "calculatedTotalCost": 0.5,
        },
        call | {"id": "b", "promptTokens": 7, "completionTokens": 2, "calculatedTotalCost": 0.25},
    ]
    trace = langfuse_trace(1, id="t", observations=observations, metadata={"tracekit.passed": True})

    store = load(write(tmp_path / "t.json", trace))

    figures = "select outcome, llm_calls, input_tokens, output_tokens, cost_usd from runs"
    assert rows(store, figures) == [("pass", 2, 12, 3, 0.75)]


@pytest.mark.slow
def test_what_cannot_be_stored_yet_is_named_and_a_bad_record_costs_only_itself(tmp_path):
    running = langsmith(1, status="pending", end_time=None)
    broken = jaeger(2)
    del broken["spans"][2]["startTime"]
    write(tmp_path / "running.json", running)
    write(tmp_path / "broken.json", broken)
    write(tmp_path / "list.json", {"data": [langfuse_trace(3, observations=["o1"])]})

    with empty_store() as store:
        said = " ".join(store.ingest(tmp_path).messages)

        for cause in (
            "have not ended",
            "lacks the field 'startTime'",
            "without their observations",
        ):
            assert cause in said
        counted = "select outcome, llm_calls from runs order by run_id"
        assert rows(store, counted) == [("incomplete", 1), ("ungraded", 1)]
        assert store.ingest(write(tmp_path / "running.json", langsmith(1))).rejected == 0
        assert rows(store, counted) == [("ungraded", 1)] * 2


@pytest.mark.slow
def test_a_file_too_large_to_glance_at_is_told_by_its_start(load, tmp_path):
    bulk, folder = "x" * 17 * 2**20, tmp_path / "large"
    folder.mkdir()
    trace = {"projectId": "p", "unread": bulk} | langfuse_trace(2)
    older = mlflow(3, version=2, request_id="r", experiment_id="0", timestamp_ms=1)
    older["data"]["request"] = bulk
    write(folder / "jaeger.json", {"data": [jaeger(1) | {"warnings": [bulk]}]})
    write(folder / "langfuse.json", {"trace": trace, "observations": langfuse(2)})
    write(folder / "mlflow.json", older)

    assert rows(load(folder), "select llm_calls from runs") == [(1,)] * 3
