"""The runner's traces, ingested and read back through the store's views."""

import pytest
from recorded import ROOT

import tracekit
from tracekit.runner import sweep

SPENT = "select agent, tokens from budget_ledger where status = 'spent' order by seq"


@pytest.fixture
def ingested(tmp_path):
    def ingest(folder):
        store = tracekit.open(tmp_path / "store.duckdb")
        store.ingest(folder)
        return lambda query: store.sql(query).rows()

    return ingest


@pytest.fixture
def tree(tmp_path, ingested):
    def run(task, **limits):
        sweep(tmp_path / "traces", "delegation_tree", task, trials=1, **limits)
        rows = ingested(tmp_path / "traces")
        assert rows("select rule, detail from violations") == []
        return rows

    return run


def test_with_no_limits_twelve_agents_spend_42500_tokens(tree):
    rows = tree("extract_clean")

    assert rows("select count(*), sum(tokens) from agents") == [(12, 42_500)]
    assert dict(rows("select name, subtree_tokens from agents where depth < 2")) == {
        "planner": 42_500,
        "lead:extract": 16_500,
        "lead:verify": 13_500,
        "lead:write": 10_500,
    }
    assert rows("select outcome, delegations, tool_calls from runs") == [("pass", 11, 0)]


def test_a_pool_of_20000_completes_six_and_refuses_the_first_verifier(tree):
    rows = tree("extract_clean", pool_tokens=20_000)

    assert [tokens for _, tokens in rows(SPENT)] == [2000, 1500, 5000, 5000, 5000, 1500]
    refused = "select agent, requested, remaining from budget_ledger where status = 'refused'"
    assert rows(refused) == [("w:verify-1", 4000, 0)]
    assert rows("select failure_class, agent from failures") == [("budget_exhausted", "w:verify-1")]


def test_an_unreadable_field_stops_all_spending(tree):
    rows = tree("extract_unreadable")

    assert rows(SPENT) == [
        ("planner", 2000),
        ("lead:extract", 1500),
        ("w:extract-1", 5000),
        ("w:extract-2", 5000),
    ]
    ((failure_class, evidence),) = rows("select failure_class, evidence from failures")
    assert failure_class == "killed"
    assert "w:extract-2 returned a field that it marked unreadable" in evidence


def test_the_samples_show_each_class_of_failure_and_break_no_rule(ingested):
    rows = ingested(ROOT / "sample_traces")

    assert {name for (name,) in rows("select failure_class from failures")} == {
        "budget_exhausted",
        "coordination_failure",
        "depth_exceeded",
        "incomplete",
        "killed",
        "task_failure",
        "tool_error_unrecovered",
    }
    assert rows("select rule, detail from violations") == []
    assert rows("select reason from rejects") == []
    assert rows("select distinct link from event_tree") == [("ok",)]
