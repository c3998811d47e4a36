"""Verdicts and causes that depend on reading a producer's log as the producer means it."""

import json

import pytest
import test_backends as backends
import test_claude_code as claude
import test_tau2 as tau2
from inspect_logs import header, sample, write_eval
from new_stores import empty_store
from shared_store import ingested
from span_traces import Spans, asks, says
from traces import Trace, jsonl, rows

OUTCOMES = "select outcome from runs order by task, run_id"


def outcomes(store):
    return [outcome for (outcome,) in rows(store, OUTCOMES)]


def inspect_log(task, values, **head):
    samples = [sample(number, value) for number, value in enumerate(values)]
    return {"log.json": json.dumps(header(task) | head | {"samples": samples})}


LOW_MEAN = {"scores": [{"name": "match", "scorer": "match", "metrics": {"mean": {"value": 0.8}}}]}


@pytest.mark.parametrize(
    ("trace", "expected"),
    [
        (inspect_log("no results", [1, 1, 4]), ["ungraded"] * 3),
        (inspect_log("low mean", [0, 0, 0, 1, 3], results=LOW_MEAN), ["ungraded"] * 5),
        (inspect_log("as text", ["1", "5"]), ["ungraded"] * 2),
        (inspect_log("keyed", [{"tone": 1, "ok": 1}, {"tone": 2, "ok": 0}]), ["ungraded"] * 2),
        (inspect_log("other key", [{"ok": 1, "tone": 1}, {"ok": 0, "tone": 2}]), ["pass", "fail"]),
        (inspect_log("shares", [1, 0.5, 0, -1]), ["pass", "fail", "fail", "fail"]),
    ],
)
def test_a_rating_in_an_inspect_log_is_no_verdict(store, trace, expected):
    assert outcomes(store) == expected


def test_looking_ahead_in_an_archive_reports_no_fault_twice(tmp_path):
    samples = [sample(1, 1), sample(2, 5)]
    path = write_eval(tmp_path / "log.eval", header(), samples, more={"samples/0_epoch_1.json": 7})
    with empty_store() as store:
        assert (store.ingest(path).rejected, outcomes(store)) == (1, ["ungraded"] * 2)


@ingested(inspect_log("newer", ["C", "I"], version=3))
def test_a_newer_inspect_log_is_read_with_a_warning(store):
    assert outcomes(store) == ["pass", "fail"]
    assert rows(store, "select count(*) from warnings where contains(detail, 'version 3')") == [
        (2,)
    ]


def scored_traces(first, values):
    traces = [
        backends.langfuse_trace(n, scores=[backends.score(n, "quality", value, "NUMERIC")])
        for n, value in enumerate(values, start=first)
    ]
    return {"traces.jsonl": jsonl(traces)}


@ingested(scorer="quality")
@pytest.mark.parametrize(
    ("trace", "expected"),
    [(scored_traces(1, [1, 4]), ["ungraded"] * 2), (scored_traces(3, [1, 0]), ["pass", "fail"])],
)
def test_a_back_ends_rating_is_no_verdict(store, trace, expected):
    assert outcomes(store) == expected


def experiment(name, on):
    spans = Spans(name)
    spans.describe_root({"langfuse.experiment.name": "v2", "langfuse.experiment.item.id": "q1"})
    steps = {"retrieval": spans.add("retrieve"), "task": spans.add("task", at=(3, 20))}
    spans.chat(under=steps["task"])
    subject = {"kind": "observation", "id": steps[on], "traceId": spans.trace_id}
    score = backends.score(0, "correctness", False, "BOOLEAN") | {"traceId": None}
    scores = {"data": [score | {"subject": subject}]}
    return {"spans.jsonl": jsonl(spans.requests), "scores.json": json.dumps(scores)}


@pytest.mark.parametrize(
    ("trace", "outcome"),
    [(experiment("whole", "task"), "fail"), (experiment("part", "retrieval"), "ungraded")],
)
def test_a_langfuse_experiment_is_graded_by_the_score_of_its_task(store, trace, outcome):
    assert rows(store, "select outcome, architecture, task from runs") == [(outcome, "v2", "q1")]


DOWNLOAD = {
    "scores": [backends.score(9, "passed", 1, "BOOLEAN")],
    "observations": backends.langfuse(9),
}


@ingested({"trace.json": json.dumps(DOWNLOAD)})
def test_a_langfuse_download_needs_no_trace(store):
    assert rows(store, "select outcome, input_tokens, tool_calls from runs") == [("pass", 100, 1)]


def under_a_stranger(name, write, flags=0):
    spans = Spans(name)
    spans._root_span |= {"parentSpanId": "f" * 16, "flags": flags}
    write(spans)
    return {"spans.jsonl": jsonl(spans.requests)}


def answered(spans):
    spans.tool("look")
    spans.chat(reply=says("assistant", "Found."))


def two_tops(spans):
    spans.chat(under="e" * 16)
    answered(spans)


@pytest.mark.parametrize(
    ("trace", "outcome"),
    [
        (under_a_stranger("answered", answered), "ungraded"),
        (under_a_stranger("said to be local", answered, flags=0x100), "incomplete"),
        (under_a_stranger("two tops", two_tops), "incomplete"),
        (under_a_stranger("asking", lambda s: s.chat(reply=asks(("c", "look", {})))), "incomplete"),
        (under_a_stranger("at a tool", lambda s: (s.chat(), s.tool("look"))), "incomplete"),
    ],
)
def test_a_root_may_have_its_parent_elsewhere(store, trace, outcome):
    assert outcomes(store) == [outcome]


def executor():
    spans, ours = Spans("executor"), {"scope": "openinference.instrumentation.langchain"}
    agent, call = {"openinference.span.kind": "AGENT"}, {"openinference.span.kind": "LLM"}
    ours["under"] = spans.add("AgentExecutor", agent, at=(1, 90), **ours)
    assign = spans.add("RunnableAssign<agent_scratchpad>", agent, **ours)
    spans.add("RunnableLambda", **ours | {"under": assign})
    for name in ("ToolsAgentOutputParser", "route_agent"):
        spans.add(name, agent, **ours)
    # Two requests side by side, each seen by two tracers, and two that only one of them saw.
    for start, end in ((20, 30), (20.2, 30.2), (40, 50)):
        spans.add("ChatOpenAI", call | {"llm.model_name": "gpt-4o"}, at=(start, end), **ours)
    for at in ((20.01, 29.99), (20.21, 30.19), (49, 49.9)):
        spans.add("ChatCompletion", call | {"llm.model_name": "gpt-4o"}, at=at, scope="openai")
    return {"spans.jsonl": jsonl(spans.requests)}


@ingested(executor())
def test_langchains_steps_are_no_agents_and_its_calls_count_once(store):
    assert rows(store, "select name from agents") == [("AgentExecutor",)]
    assert rows(store, "select llm_calls, delegations from runs") == [(4, 0)]


def solo(name, *before, **agent):
    talk = [*before, tau2.turn("assistant", None, "scan_card"), tau2.result("Beep.")]
    scan, pay = (
        {"name": tool, "arguments": {"book": 7}, "requestor": "user"}
        for tool in ("scan_card", "pay")
    )
    checks = [{"action": scan, "action_match": True}, {"action": pay, "action_match": False}]
    reward = {"reward": "0.0", "reward_basis": ["ACTION"], "action_checks": checks}
    return {
        "r.json": json.dumps(tau2.results([tau2.simulation(name, talk, reward=reward)], **agent))
    }


@pytest.mark.parametrize("trace", [solo("said", implementation="llm_agent_solo"), solo("unsaid")])
def test_an_agent_in_solo_mode_makes_the_users_actions(store, trace):
    assert rows(store, "select kind, subject from findings") == [("missing_action", "pay")]


def stream(name, *lines):
    start = {"type": "system", "subtype": "init"}
    return {"out.jsonl": jsonl({"session_id": name} | line for line in (start, *lines))}


def ended(subtype="success", **fields):
    return {"type": "result", "subtype": subtype} | fields


OVERLOADED = claude.reply("e", "API Error: 529", model="<synthetic>", is_api_error_message=True)
NOTICE = {"type": "attachment", "attachment": {"type": "max_turns_reached"}}
PROVIDER, TURNS = ("incomplete", "provider_error"), ("fail", "cut_off")


@pytest.mark.parametrize(
    ("trace", "expected"),
    [
        (stream("a", claude.reply("a"), OVERLOADED), PROVIDER),
        (stream("b", claude.reply("b"), ended(is_error=True, result="API Error: 529")), PROVIDER),
        (stream("c", OVERLOADED, ended(is_error=True)), PROVIDER),
        (stream("d", claude.reply("d"), ended("error_max_turns", is_error=False)), TURNS),
        (stream("f", claude.reply("f"), ended("error_max_budget_usd", errors=["Spent."])), TURNS),
        (stream("g", claude.reply("g"), ended(terminal_reason="prompt_too_long")), TURNS),
        (stream("h", claude.reply("h"), NOTICE), TURNS),
        (stream("i", claude.reply("i"), ended("error_during_execution")), ("incomplete",)),
        (stream("j", ended("error_max_turns"), claude.reply("j"), ended()), ("ungraded", None)),
    ],
)
def test_a_stream_says_how_it_ended(store, trace, expected):
    [found] = rows(store, "select outcome, cause from runs left join failures using (run_id)")
    assert found[: len(expected)] == expected


def commands(*lines, limit=False):
    trace = Trace(framework="mini-swe-agent")
    agent = trace.agent("coder")
    for line in lines:
        trace.llm(agent)
        trace.tool(agent, "bash", {"command": line}, "Nothing.")
    if limit:
        trace.add("tool_call", agent, tool_name="bash", arguments={"command": lines[-1]})
        trace.add("ending", trace.root, why="limit", limit="steps")
    trace.llm(agent)
    trace.finish(agent)
    trace.grade(False)
    return trace


RUN, EDITS = "python check.py", [f"sed -i 's/{n}/x/' cart.py" for n in range(40)]


@pytest.mark.parametrize(
    ("trace", "is_loop", "is_cause"),
    [
        (commands(RUN, EDITS[0], RUN, EDITS[1], RUN), False, False),
        (commands(RUN, RUN, RUN, *EDITS[:2]), True, False),
        (commands(*[RUN, EDITS[0]] * 3), True, False),
        (commands(*EDITS, *[RUN] * 20, limit=True), True, True),
        (commands(*EDITS, *[RUN, "ls"] * 10, limit=True), True, True),
        (commands(*EDITS, *[RUN] * 3, limit=True), True, False),
        (commands(*[RUN] * 20, *EDITS, limit=True), True, False),
    ],
)
def test_a_loop_in_a_coding_run_has_nothing_new_in_it(store, trace, is_loop, is_cause):
    assert rows(store, "select count(*) > 0 from findings where kind = 'loop'") == [(is_loop,)]
    assert rows(store, "select cause = 'loop' from failures") == [(is_cause,)]
