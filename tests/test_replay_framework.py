"""A failed run of a Pydantic AI program, recorded through OTLP, and replayed."""

import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from processes import Server
from providers import KEY, Provider, Say

# Each trial is a process that imports a large library.
pytestmark = pytest.mark.slow

APP = [sys.executable, str(Path(__file__).with_name("helpdesk_app.py"))]


def desk(request):
    """The clerk leaves the credit hold out. The lead acts on whatever it is told."""
    said = request.get("messages") or request["input"]
    results = [
        message.get("output") or message["content"]
        for message in said
        if "output" in message or message.get("role") == "tool"
    ]
    if "get_profile" in json.dumps(request["tools"]):
        if not results:
            return Say(calls=[("c2", "get_profile", {"customer": "C-7"})])
        return Say("Customer C-7 is Tern Freight, on the business tier.")
    if not results:
        return Say(calls=[("c1", "ask_clerk", {"request": "Look up the profile of C-7."})])
    if not results[1:]:
        status = "on_hold" if "credit_hold" in results[0] else "escalated"
        return Say(calls=[("c3", "update_ticket", {"customer": "C-7", "status": status})])
    return Say("The ticket is updated.")


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("framework")
    with Provider(desk) as provider, Server(folder / "store.duckdb") as receiver:
        env = {"OPENAI_BASE_URL": provider.url, "OPENAI_API_KEY": KEY, "NO_PROXY": "127.0.0.1"}
        env["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"] = f"{receiver.url}/v1/traces"
        assert subprocess.run([*APP, "chat"], env=os.environ | env).returncode == 1
        ((run,),) = receiver.rows("select run_id from runs")
        receiver.stop()
    (folder / "grades.csv").write_text(f"run_id,passed\n{run},false\n")
    receiver.store.ingest(grades=folder / "grades.csv")
    return SimpleNamespace(run=run, db=receiver.path, store=receiver.store)


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with Provider(desk) as provider:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", f"{provider.origin}/v1/traces")
        yield provider


def counts(frame):
    return frame.select("arm", "passed", "failed", "incomplete").rows()


def test_restoring_the_fact_repairs_the_run_and_only_later_calls_reach_the_model(
    recorded, model, cli
):
    flags = ["--db", recorded.db, "--trials", 2, "--base-url", model.url, "--format", "json"]
    result = cli("replay", recorded.run, *flags, "--", *APP, "chat")

    rows = json.loads(result.stdout)
    assert [(row["arm"], row["passed"], row["failed"]) for row in rows] == [
        ("control", 0, 2),
        ("repaired", 2, 0),
    ]
    assert rows[1]["p_value"] == pytest.approx(2 / 6)
    sentence = "after restoring credit_hold, 2 of 2 runs passed, against 0 of 2 without (p = 0.333)"
    assert sentence in result.stderr
    # Of each trial's five calls, the lead's last two; and the arms take turns.
    assert [len(request["messages"]) for request in model.requests] == [4, 6] * 4
    told = ["credit_hold" in request["messages"][3]["content"] for request in model.requests[::2]]
    assert told == [False, True] * 2
    assert {request["authorization"] for request in model.requests} == {f"Bearer {KEY}"}
    assert KEY not in result.output
    assert KEY.encode() not in recorded.db.read_bytes()
    explained = cli("explain", recorded.run, "--db", recorded.db).stdout
    assert sentence in " ".join(explained.split())


def test_other_words_do_not_repair_it(recorded, model):
    words = "Customer C-7 is Tern Freight, a valued customer of long standing."
    frame = recorded.store.replay(
        recorded.run, [*APP, "chat", "stream"], reply=words, trials=1, base_url=model.url
    )

    assert counts(frame) == [("control", 0, 1, 0), ("repaired", 0, 1, 0)]
    assert model.requests[-1]["messages"][3]["content"] == words
    assert frame["conclusion"][0].startswith("Inconclusive")
    assert frame["live_tokens"].to_list() == [240, 240]


def test_the_same_program_streaming_from_the_responses_api(recorded, model):
    command = [*APP, "responses", "stream"]
    frame = recorded.store.replay(recorded.run, command, trials=1, base_url=model.url)

    assert counts(frame) == [("control", 0, 1, 0), ("repaired", 1, 0, 0)]
    assert [request["path"] for request in model.requests] == ["/v1/responses"] * 4
