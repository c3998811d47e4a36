"""A table of side, task and score, with no transcripts."""

import json

import pytest
from shared_store import ingested
from traces import Trace, rows, simple_run, write_jsonl

RUNS = "select architecture, task, outcome, score, llm_calls from runs order by all"


def table(*lines):
    return {"results.csv": "\n".join(lines)}


def chat(side, task, **more):
    talk = [{"role": "user", "content": task}, {"role": "assistant", "content": side}]
    return {"architecture": side, "task_id": task, "messages": talk} | more


def troubled(side, number):
    trace = Trace(f"{side}{number}", architecture=side)
    agent = trace.agent("clerk")
    trace.llm(agent)
    trace.tool(agent, "look", {}, "No such order.", error=True)
    return trace


@ingested(table("Model;Task ID;Score;Level", "a;t1;1,0;hard", "a;t2;50%;easy", "a;;1;"), rejected=1)
def test_each_row_is_a_run_whose_calls_are_unknown(store):
    assert rows(store, RUNS) == [("a", "t1", "pass", 1.0, None), ("a", "t2", "fail", 0.5, None)]
    assert rows(store, "select model, labels ->> 'level' from runs where task = 't1'") == [
        ("a", "hard")
    ]


@ingested(table("side,task,score", "r,t1,1", "r,t2,7"))
def test_a_rating_is_no_verdict(store):
    assert rows(store, "select outcome, score from runs order by 2") == [
        ("ungraded", 1.0),
        ("ungraded", 7.0),
    ]


@ingested(
    table("agent,task,passed", *["old,t,yes"] * 12, *["new,t,no"] * 12), [chat("old", "other")]
)
def test_report_compare_and_the_gate_never_take_unknown_calls_for_zero(store, cli):
    report = json.loads(cli("report", "--by", "architecture", "--format", "json").stdout)
    assert {row["architecture"]: (row["runs"], row["mean_llm_calls"]) for row in report} == {
        "new": (12, None),
        "old": (13, 1.0),
    }
    compared = json.loads(cli("compare", "old", "new", "--format", "json").stdout)
    assert {value for row in compared for key, value in row.items() if "llm_calls" in key} == {
        1.0,
        None,
    }
    sides = ("--where", "architecture = 'new'", "--baseline-where", "architecture = 'old'")
    said = cli("check", *sides, "--max-incident-rate", "0.5", "--format", "csv", status=1).stdout
    assert "worse than the baseline: 0% against 100%" in said
    assert "Incidents are unknown" in said


@ingested(
    simple_run("graded"),
    {
        "grades.csv": "architecture,task,trial,passed\nsolo,mistyped,1,true",
        "more.csv": "run_id,architecture,task,passed\ngarded,solo,t,true",
        "regraded.csv": "task,trial,passed\nmistyped,1,true",
    },
)
def test_a_grade_for_no_run_makes_none(store):
    assert rows(store, "select run_id from runs") == [("graded",)]


@pytest.mark.slow
@ingested(table("side,task,trial,passed", "x,t,1,true", "x,t,2,false", "y,t,1,false"))
def test_a_row_becomes_the_grade_of_a_transcript_that_arrives_later(store, tmp_path):
    later = [chat("x", "t", trial=1), chat("x", "t", trial=2), chat("z", "t", trial=1)]

    result = store.ingest(write_jsonl(tmp_path / "later.jsonl", later))

    assert rows(store, RUNS) == [
        ("x", "t", "fail", None, 1),
        ("x", "t", "pass", None, 1),
        ("y", "t", "fail", None, None),
        ("z", "t", "ungraded", None, 1),
    ]
    assert any(message.endswith("have transcripts: 2.") for message in result.messages)


@pytest.mark.slow
@ingested([chat("k", "t2")])
def test_rows_are_stored_once_and_tables_are_kept_apart(store, tmp_path):
    first, second = tmp_path / "first.csv", tmp_path / "second.csv"
    first.write_text("side,task,passed\nk,t1,true\nk,t2,true")
    second.write_text("side,task,passed\nk,t1,true\nk,t2,false")
    query = "select task, outcome, llm_calls from runs order by all"

    store.ingest(first)
    first.write_text("side,task,passed\nk,t1,true\nk,t2,true\nk,t3,true")
    store.ingest(first, second)

    assert rows(store, query) == [
        *[("t1", "pass", None)] * 2,
        ("t2", "fail", None),
        ("t2", "pass", 1),
        ("t3", "pass", None),
    ]


@ingested(
    {
        "m.may.json": json.dumps(
            {"resolved_ids": ["a"], "unresolved_ids": ["b"], "error_ids": ["c"]}
        )
    },
    input_format="results",
)
def test_swe_benchs_results_are_runs_when_asked_for(store):
    assert [row[:3] for row in rows(store, RUNS)] == [
        ("m.may", "a", "pass"),
        ("m.may", "b", "fail"),
        ("m.may", "c", "incomplete"),
    ]


@ingested(table("agent,model,task,passed", "react,m,t,true", "react,m,t,false"))
def test_no_face_compares_steps_that_are_unknown(store, cli):
    passed, failed = (
        row[0] for row in rows(store, "select run_id from runs order by outcome desc")
    )
    assert rows(store, "select distinct architecture from runs") == [("m (react)",)]
    assert "same tool calls" not in cli("explain", failed).output
    assert "no steps to compare" in cli("diff", passed, failed).output
    assert "no tool call" not in cli("failures", "--endings").output
    assert "Runs without a transcript" in cli("health").output


@ingested(
    table("agent,task,passed", *[f"old,r{n},yes" for n in range(40)]),
    [event for side in ("old", "new") for n in range(10) for event in troubled(side, n)],
)
def test_a_result_is_no_run_without_incidents_in_a_comparison_of_health(store):
    with pytest.warns(UserWarning, match="without a transcript.*: 40"):
        found = store.health(where="architecture = 'new'", against="architecture = 'old'")
    rates = found.filter(found["kind"].is_in(["tool_error", "incidents"]))
    assert rates.select("value", "against_value", "verdict").rows() == [(1, 1, "unclear")] * 2


@ingested(table("agent,task,passed", "solo,t2,yes"), simple_run())
def test_the_title_says_how_many_runs_name_its_model(store, cli):
    assert cli("report").stdout.startswith("2 runs on 2 tasks · solo · m in 1 of them\n")
