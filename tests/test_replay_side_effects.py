"""What a trial may not do: pass with its results swapped, keep the key, or leave things behind."""

import json
import sys
from pathlib import Path

import psutil
import pytest
from new_stores import empty_store
from processes import wait_until
from providers import KEY, Provider, Say
from traces import rows

APP = [sys.executable, str(Path(__file__).with_name("balances_app.py"))]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    calls = [
        {"id": name, "function": {"name": "balance", "arguments": json.dumps({"of": name})}}
        for name in ("ada", "ben")
    ]
    said = [
        {"role": "user", "content": "Who is overdrawn?"},
        {"role": "assistant", "tool_calls": calls},
        {"role": "tool", "tool_call_id": "ada", "content": "in credit"},
        {"role": "tool", "tool_call_id": "ben", "content": "overdrawn"},
        {"role": "assistant", "content": "Ben."},
    ]
    path = tmp_path_factory.mktemp("balances") / "chat.json"
    path.write_text(json.dumps({"messages": said}))
    with empty_store() as store:
        store.ingest(path)
        yield store, str(path), {"text": "Looking.", "tool_calls": calls}


def test_results_may_change_their_order_but_not_their_calls(run):
    store, name, _ = run
    assert store.replay(name, [*APP, "reordered"], check=True)["passed"].item()
    problem = store.replay(name, [*APP, "swapped"], check=True)["problem"].item()
    assert "was “in credit” and is now “overdrawn”" in problem


def test_a_kept_trial_holds_no_key_and_is_not_traced(run, monkeypatch, tmp_path):
    store, name, reply = run
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BANK_KEY", KEY)
    monkeypatch.setenv("LANGSMITH_TRACING", "true")
    Path(".env").write_text(KEY)
    ((first,),) = rows(store, "select event_id from messages where tool_calls is not null")
    options = {"at": first, "reply": reply, "trials": 1, "api_key_env": "BANK_KEY", "keep": "kept"}
    # The provider streams each text in two halves.
    with Provider(lambda request: Say(f"It is {KEY}, yes")) as model:
        store.replay(name, [*APP, "chatty"], base_url=model.url, **options)

    assert model.requests[0]["authorization"] == f"Bearer {KEY}"
    assert Path("kept/control-1/output.txt").read_text().splitlines() == [
        "|It is [redacted], yes||",
        "tracekit-replay [redacted] false",
    ]


def test_children_that_left_the_group_or_the_session_end_with_the_trial(run, monkeypatch, tmp_path):
    store, name, _ = run
    monkeypatch.chdir(tmp_path)
    assert store.replay(name, [*APP, "parent"], check=True)["passed"].item()

    def has_ended(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(has_ended, json.loads(Path("pids.json").read_text()))))
