"""Stages, the memory limit, and runs that cannot be derived."""

import json
import shutil

import pytest
from new_stores import alter, empty_file
from traces import SAMPLES, Trace, rows, simple_run, snapshot, write_jsonl

import tracekit
from tracekit._derive.building import Builder

TAMPER = "update _cached_tool_calls set tool_name = 'kept'"
KEPT = "select bool_and(tool_name = 'kept') from tool_calls"


def handing_off(run_id, result):
    trace = Trace(run_id, "If there is a credit hold, do not escalate.")
    boss = trace.agent("boss")
    worker = trace.worker(boss, "clerk")
    trace.tool(worker, "list_orders", {}, result)
    trace.report_back(worker, "There are several orders.")
    trace.finish(boss)
    return trace


@pytest.mark.slow
def test_new_notes_give_what_deriving_from_the_start_gives(samples, tmp_path):
    run_ids = samples.runs()["run_id"]
    lines = [f"{run_id},{n % 2 == 0},other_{n % 3}" for n, run_id in enumerate(run_ids)]
    (tmp_path / "g.csv").write_text("\n".join(["run_id,passed,task", *lines]))
    (tmp_path / "t.toml").write_text("[task.other_1]\nmax_llm_calls = 2\n")
    samples.ingest(tasks=tmp_path / "t.toml")
    samples.ingest(grades=tmp_path / "g.csv")
    samples.ingest(SAMPLES, labels={"batch": "second"})
    staged = snapshot(samples)
    assert staged["task_checks"]
    samples.rebuild()
    assert snapshot(samples) == staged


@pytest.mark.slow
def test_a_grade_a_label_or_a_detector_leaves_the_structure_alone(store_file, tmp_path):
    store = tracekit.open(store_file)
    trace = store.runs()["source"].item()
    alter(store_file, TAMPER)
    (tmp_path / "g.csv").write_text("run_id,passed\nr1,false\n")
    (tmp_path / "any.sql").write_text(
        "select run_id, event_id, tool_name as subject, 'Seen.' as evidence from tool_calls"
    )
    store.ingest(trace, labels={"v": "2"}, grades=tmp_path / "g.csv")
    store.detect(tmp_path / "any.sql", save=True)
    query = "select outcome, labels ->> 'v', subject from runs join findings using (run_id)"
    assert rows(store, query) == [("fail", "2", "kept")]


@pytest.mark.slow
@pytest.mark.parametrize(("stage", "kept"), [(0, False), (1, True), (2, True), (3, True)])
def test_changed_sql_derives_again_from_its_own_stage(store_file, stage, kept):
    store = tracekit.open(store_file)
    digests = rows(store, "select value from _meta where key = 'derived_from'")[0][0].split(":")
    digests[stage] = "older"
    older = f"update _meta set value = '{':'.join(digests)}' where key = 'derived_from'"
    alter(store_file, f"{TAMPER}; {older}")
    assert rows(store, KEPT) == [(kept,)]
    assert rows(store, "select outcome from runs") == [("pass",)]


@pytest.mark.slow
def test_skipping_models_changes_no_row(load, monkeypatch):
    sources = (*sorted(SAMPLES.glob("*-001-*.jsonl")), simple_run())
    skipping = [snapshot(load(source)) for source in sources[::3]]
    monkeypatch.setattr(Builder, "_holds", lambda self, needs: True)
    assert [snapshot(load(source)) for source in sources[::3]] == skipping


def test_a_large_result_before_a_hand_off_fits_in_little_memory(tmp_path):
    orders = [{"id": f"A-{n}", "note": "late parcel " * 8} for n in range(7000)]
    trace = handing_off("r1", json.dumps({"orders": orders, "credit_hold": True}))
    with tracekit.open(":memory:", memory_limit="300MB") as store:
        assert store.ingest(write_jsonl(tmp_path / "t.jsonl", trace)).underived == 0
        assert rows(store, "select kind, subject from findings") == [("lost_fact", "credit_hold")]


@pytest.mark.slow
def test_a_run_past_the_limit_is_named_and_holds_up_no_other(cli, tmp_path):
    heavy = handing_off("heavy", "x" * 60_000_000)
    write_jsonl(tmp_path / "t.jsonl", [*simple_run("a"), *heavy, *simple_run("z")])
    said = cli("ingest", "t.jsonl", "--memory-limit", "100MB", status=1).stderr
    assert "The run heavy needs more memory than the limit (100MB)" in said
    store = tracekit.open()
    assert rows(store, "select run_id, outcome from runs order by 1") == [
        ("a", "pass"),
        ("z", "pass"),
    ]
    assert rows(store, "select run_id, events from underived_runs") == [("heavy", len(heavy))]
    assert "leave out 1 run" in cli("report").stderr
    shutil.copy("tracekit.duckdb", "other.duckdb")

    assert store.forget("heavy") == ["heavy"]
    assert rows(store, "select count(distinct run_id) from events") == [(2,)]
    cli("rebuild", "--db", "other.duckdb")
    assert len(tracekit.open("other.duckdb").runs()) == 3


@pytest.mark.parametrize("limit", ["lots", "-1", "2 parsecs"])
def test_a_limit_that_is_no_size_is_refused(cli, limit):
    assert "such as 500MB" in cli("ingest", ".", f"--memory-limit={limit}", status=2).stderr


def test_a_step_that_ends_twice_has_spent_what_both_ends_state(load):
    def event(name, kind, parent, **payload):
        return {"event_id": name, "event_type": kind, "parent_event_id": parent, "payload": payload}

    store = load(
        [
            event("a", "agent_start", None),
            event("c", "llm_call", "a"),
            event("r1", "llm_response", "c", text="Wait.", usage={"input": 30}, cost_usd=0.25),
            event("r2", "llm_response", "c", text="Yes.", usage={"input": 12, "output": 5}),
            event("e", "error", "c", message="late", usage={"output": 2}),
        ]
    )
    query = "select input_tokens, output_tokens, cost_usd, failed from llm_calls"
    assert rows(store, query) == [(42, 7, 0.25, False)]
    assert rows(store, "select text from messages") == [("Yes.",)]


@pytest.mark.slow
def test_a_run_that_fails_late_leaves_none_of_its_tables(load, monkeypatch, tmp_path):
    """Each table is stored as soon as it is ready, which is before the last can fail."""
    create = Builder._create

    def create_or_fail(builder, model):
        if (
            model.name == "_verdicts"
            and ("b",) in builder.query("select run_id from _run_facts").fetchall()
        ):
            raise ValueError("no verdict")
        return create(builder, model)

    events = [*simple_run("a"), *simple_run("b"), *simple_run("c")]
    sound = snapshot(load([event for event in events if event["metadata"]["run_id"] != "b"]))
    monkeypatch.setattr(Builder, "_create", create_or_fail)
    store = empty_file(tmp_path / "s.duckdb")
    assert store.ingest(write_jsonl(tmp_path / "t.jsonl", events)).rejected == 0
    assert rows(store, "select run_id, reason from underived_runs") == [
        ("b", "failed in _verdicts: no verdict")
    ]
    found = snapshot(store)
    for view in ("event_tree", "messages", "llm_calls", "tool_calls", "agents", "runs"):
        assert found[view] == sound[view]
