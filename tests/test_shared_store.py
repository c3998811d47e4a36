"""What a test gets from the shared store is what an ingest of its own would give."""

import json

import pytest
from conversations import shop_messages, shop_run
from shared_store import ingested
from traces import rows, simple_run, snapshot

RUNS = [shop_run("r1", passed=False), simple_run("r2")]


@pytest.mark.parametrize("trace", [simple_run("r1", task="other")])
def test_a_parameter_is_a_source(store, trace):
    assert rows(store, "select run_id, task from runs") == [("r1", "other")]


@ingested({"chat.json": json.dumps(shop_messages())})
def test_commands_find_the_runs_of_files(store, cli):
    assert cli("sql", "select tool_calls from runs", "--format", "csv").stdout == "tool_calls\n2\n"


@ingested(*RUNS)
def test_every_view_equals_that_of_a_store_of_its_own(store, load):
    assert snapshot(store) == snapshot(load(*RUNS))
