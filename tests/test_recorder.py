import dataclasses
import json
import signal
import subprocess
import sys
from collections import namedtuple
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from types import MappingProxyType

import numpy as np
import pydantic
import pytest
from recorded import SCHEMA, doc_examples, payloads, read, shape

from tracekit import TracekitError
from tracekit.recorder import Recorder


@pytest.fixture
def recorder(tmp_path):
    return Recorder(tmp_path)


def test_a_delegation_has_the_documented_tree(recorder):
    with recorder.run("team", "Fix it", task="t", trial=2, labels={"env": "ci"}) as run:
        with recorder.agent("boss", supervisor=True, tools=["delegate_to_db_admin"]) as boss:
            with recorder.delegation("DB Admin", "Vacuum", tools=[len]) as worker:
                with recorder.llm_call([], model="m") as call:
                    call.respond("ok", input_tokens=7, output_tokens=2, cached_input_tokens=4)
                with recorder.tool_call("len", {"table": "logs"}) as tool:
                    tool.output = 3
                worker.output = "Done"
            boss.output = "Fixed"
        run.output = boss.output
    run.grade(True, score=1)

    events = read(run.path)
    assert shape(events) == [
        "run_start < None",
        "supervisor_start < run_start",
        "tool_call < supervisor_start",
        "worker_start < tool_call",
        "llm_call < worker_start",
        "llm_response < llm_call",
        "tool_call < worker_start",
        "tool_result < tool_call",
        "worker_finish < worker_start",
        "tool_result < tool_call",
        "supervisor_finish < supervisor_start",
        "run_finish < run_start",
        "grade < run_start",
    ]
    assert [e["metadata"] for e in events] == [{"run_id": run.run_id, "seq": n} for n in range(13)]
    assert events[2]["payload"]["tool_name"] == "delegate_to_db_admin"
    assert events[2]["payload"]["role"] == "supervisor_delegation"
    assert events[3]["payload"]["tools"] == ["len"]
    assert events[5]["payload"]["usage"] == {"input": 7, "output": 2, "cached_input": 4}
    assert [p["result"] for p in payloads(events, "tool_result")] == [3, "Done"]
    assert events[-1]["payload"] == {"passed": True, "score": 1.0}


def test_hand_offs_reviews_and_direct_workers_have_their_parents(recorder):
    with recorder.run("mixed") as run:
        with recorder.agent("a"):
            with recorder.delegation("helper", direct=True), recorder.agent("helper") as helper:
                helper.output = "helped"
            recorder.event("cache_hit", key="k")
        with recorder.handoff("a", "b", "over to you"), recorder.agent("b"):
            recorder.review("too long")
        with recorder.revision("too long"), recorder.agent("c") as reviser:
            reviser.output = "short"

    events = read(run.path)
    assert [line for line in shape(events) if "_finish <" not in line] == [
        "run_start < None",
        "agent_start < run_start",
        "worker_start < agent_start",
        "agent_start < worker_start",
        "cache_hit < agent_start",
        "peer_handoff < run_start",
        "agent_start < peer_handoff",
        "critic_review < run_start",
        "revision_start < run_start",
        "agent_start < revision_start",
    ]
    assert payloads(events, "worker_start")[0]["invoked"] == "direct"
    assert payloads(events, "worker_finish") == [{"worker": "helper", "result": "helped"}]
    assert [event["payload"] for event in events[-3:]] == [{"final_output": "short"}] * 3


@pytest.mark.parametrize("kind", [ConnectionError, KeyboardInterrupt])
def test_an_exception_closes_what_is_open_and_propagates(recorder, kind):
    with (
        pytest.raises(kind),
        recorder.run("team") as run,
        recorder.agent("boss"),
        recorder.delegation("worker"),
        recorder.llm_call([]),
    ):
        raise kind("gone")

    events = read(run.path)
    assert shape(events)[5:] == [
        "error < llm_call",
        "error < worker_start",
        "tool_result < tool_call",
        "error < agent_start",
        "error < run_start",
    ]
    assert events[5]["payload"] == {"error_type": kind.__name__, "message": "gone"}
    assert events[7]["payload"]["error"] is True


def test_a_tool_fails_by_raising_or_by_saying_so(recorder):
    with recorder.run("solo") as run, recorder.agent("a"):
        with pytest.raises(KeyError), recorder.tool_call("raises"):
            raise KeyError("k")
        with recorder.tool_call("reports") as tool:
            tool.output, tool.failed = "no such file", True

    results = payloads(read(run.path), "tool_result")
    assert [(r["result"], r["error"]) for r in results] == [
        ("KeyError: 'k'", True),
        ("no such file", True),
    ]


def test_an_error_after_the_response_is_not_a_failed_call(recorder):
    with (
        recorder.run("solo") as run,
        pytest.raises(json.JSONDecodeError),
        recorder.agent("a"),
        recorder.llm_call([]) as call,
    ):
        call.respond("not json", input_tokens=np.int64(5), output_tokens=float("nan"))
        json.loads("not json")

    events = read(run.path)
    assert shape(events)[3:5] == ["llm_response < llm_call", "error < agent_start"]
    assert events[3]["payload"]["usage"] == {"input": 5}


class Broken:
    def __repr__(self):
        raise RuntimeError


class Answer(pydantic.BaseModel):
    total: Decimal


@dataclasses.dataclass
class Holder:
    item: object


def circular():
    value = {"kept": 1}
    value["self"] = value
    return value


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ([float("nan"), float("inf")], [None, None]),
        ({1, 2}, [1, 2]),
        (b"caf\xc3\xa9 \xff", "café \\xff"),
        ({(1, 2): "pair", 3: date(2026, 1, 2)}, {"(1, 2)": "pair", "3": "2026-01-02"}),
        ({"cut": "smile \ud83d", "n": 1.5}, {"cut": "smile ?", "n": 1.5}),
        ([2**70, 1], [str(2**70), 1]),
        (circular(), {"kept": 1, "self": "<circular reference>"}),
        (Holder(circular()), {"item": {"kept": 1, "self": "<circular reference>"}}),
        (Broken(), "<unprintable Broken>"),
        (Answer(total=Decimal("1.10")), {"total": "1.10"}),
        ([np.arange(2), np.float64(0.5), np.bool(True)], [[0, 1], 0.5, True]),
        (MappingProxyType({"path": Path("a")}), {"path": "a"}),
        (namedtuple("Point", "x y")(1, 2), [1, 2]),
        ("two\nlines\u2028", "two\nlines\u2028"),
    ],
    ids=range(14),
)
def test_any_value_is_recorded_as_valid_json(recorder, value, expected):
    with recorder.run("solo") as run, recorder.tool_call("t", value) as tool:
        tool.output = value

    events = read(run.path)
    assert events[1]["payload"]["arguments"] == events[2]["payload"]["result"] == expected


def test_names_and_tools_may_be_whatever_the_user_holds(recorder):
    tools = [{"type": "function", "function": {"name": "a"}}, {"name": "b", "function": len}, len]
    with (
        recorder.run(Path("solo")) as run,
        recorder.delegation(7, tools=tools, model=Holder("m"), tool_call_id=Path("c1")),
    ):
        run.grade(np.bool(False), reason=ValueError("no"))

    (start,) = payloads(read(run.path), "worker_start")
    assert (start["worker"], start["tools"]) == ("7", ["a", "b", "len"])


def test_deep_nesting_is_cut_and_generators_are_not_consumed(recorder):
    deep, numbers = [], (n for n in range(3))
    for _ in range(5000):
        deep = [deep]
    with recorder.run("solo") as run:
        run.output = [deep, numbers]

    assert "<nested too deeply>" in json.dumps(read(run.path)[-1])
    assert list(numbers) == [0, 1, 2]


def test_timestamps_hold_when_the_clock_steps_back(tmp_path):
    recorder = Recorder(tmp_path, clock=iter([100.0, 90.0, 100.5, 101.0]).__next__)
    with recorder.run("solo") as run, recorder.agent("a"):
        pass

    times = [datetime.fromisoformat(event["timestamp"]).timestamp() for event in read(run.path)]
    assert times == [100, 100, 100.5, 101]


def test_a_killed_process_leaves_a_readable_trace(tmp_path):
    script = """
import os, signal, sys
from tracekit.recorder import Recorder
recorder = Recorder(sys.argv[1])
with recorder.run("solo", run_id="r"), recorder.agent("a"), recorder.llm_call([]):
    os.kill(os.getpid(), signal.SIGKILL)
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == -signal.SIGKILL
    assert shape(read(tmp_path / "r.jsonl"))[-1] == "llm_call < agent_start"


def test_a_full_disk_stops_the_recording_but_not_the_agent(tmp_path):
    script = """
import resource, signal, sys
from tracekit.recorder import Recorder
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
recorder = Recorder(sys.argv[1])
with recorder.run("solo") as run:
    for number in range(50):
        recorder.event("tick")
print(number, run.write_error.strerror)
"""
    done = subprocess.run([sys.executable, "-Bc", script, tmp_path], capture_output=True, text=True)
    assert done.stdout == "49 File too large\n"
    assert done.stderr.count("The run goes on unrecorded") == 1


def test_a_run_id_never_overwrites_a_trace_or_leaves_the_folder(recorder, tmp_path):
    with recorder.run("solo", run_id="../a/b") as run:
        pass
    with pytest.raises(TracekitError, match="another run_id"), recorder.run("x", run_id="../a/b"):
        pass

    assert run.path.parent == tmp_path
    assert payloads(read(run.path), "run_start")[0]["architecture"] == "solo"


def test_one_file_takes_many_runs_even_after_a_torn_line(tmp_path):
    path = tmp_path / "all.jsonl"
    path.write_text('{"event_id": "e9", "par')
    for name in "ab":
        with Recorder(path).run("solo", run_id=name):
            pass

    lines = path.read_text().splitlines()[1:]
    assert [json.loads(line)["metadata"]["run_id"] for line in lines] == list("aabb")


def test_recording_outside_a_run_says_so(recorder):
    with pytest.raises(TracekitError, match="No run is open"), recorder.agent("a"):
        pass


def test_producers_do_not_import_duckdb():
    script = (
        "import sys, tracekit.recorder, tracekit.supervision, tracekit.runner\n"
        "print({'duckdb', 'polars', 'pyarrow', 'openai'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_the_documented_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loop, threads = doc_examples("recorder.md")
    scope = {}
    exec(loop, scope)
    events = read(scope["run"].path)
    assert payloads(events, "tool_result")[0]["result"] == 5
    assert len(payloads(events, "llm_response")) == 2
    assert payloads(events, "grade") == [{"passed": True}]

    exec(threads, scope)
    assert shape(read(scope["run"].path)).count("tool_call < supervisor_start") == 3


def test_the_schema_accepts_real_traces(corpus):
    traces = list((corpus / "agent-arena").glob("*.jsonl"))
    assert len(traces) == 28
    for trace in traces:
        assert read(trace)


@pytest.mark.parametrize(
    ("changes", "valid"),
    [
        ({"event_id": 7, "parent_event_id": 6, "timestamp": 1767225600.5}, True),
        ({"timestamp": None, "metadata": {"seq": 0}}, True),
        ({"event_type": "mine", "payload": {"passed": "anything"}, "extra": 1}, True),
        ({"timestamp": None}, False),
        ({"timestamp": "06/07/2026 09:00"}, False),
        ({"event_id": None}, False),
        ({"payload": {"passed": "yes"}}, False),
        ({"event_type": "budget_reserve", "payload": {"tokens": -1}}, False),
        ({"event_type": "worker_start", "payload": {"instruction": "who?"}}, False),
    ],
)
def test_the_schema_tells_events_from_mistakes(changes, valid):
    SCHEMA.check_schema(SCHEMA.schema)
    event = {"event_id": "a", "timestamp": "2026-01-01T00:00:00Z", "event_type": "grade"}
    assert SCHEMA.is_valid(event | {"payload": {"passed": True}} | changes) == valid
