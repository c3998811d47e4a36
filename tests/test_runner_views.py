"""The runner's traces, ingested and read back through the store's views."""

from shared_store import ingested
from traces import rows

from tracekit.runner import sweep

SPENT = "select agent, tokens from budget_ledger where status = 'spent' order by seq"


def tree(task, **limits):
    return lambda folder: sweep(folder, "delegation_tree", task, trials=1, **limits)


@ingested(tree("extract_clean"))
def test_with_no_limits_twelve_agents_spend_42500_tokens(store):
    assert rows(store, "select rule, detail from violations") == []
    assert rows(store, "select count(*), sum(tokens) from agents") == [(12, 42_500)]
    assert dict(rows(store, "select name, subtree_tokens from agents where depth < 2")) == {
        "planner": 42_500,
        "lead:extract": 16_500,
        "lead:verify": 13_500,
        "lead:write": 10_500,
    }
    assert rows(store, "select outcome, delegations, tool_calls from runs") == [("pass", 11, 0)]


@ingested(tree("extract_clean", pool_tokens=20_000))
def test_a_pool_of_20000_completes_six_and_refuses_the_first_verifier(store):
    assert rows(store, "select rule, detail from violations") == []
    assert [tokens for _, tokens in rows(store, SPENT)] == [2000, 1500, 5000, 5000, 5000, 1500]
    refused = "select agent, requested, remaining from budget_ledger where status = 'refused'"
    assert rows(store, refused) == [("w:verify-1", 4000, 0)]
    assert rows(store, "select failure_class, agent from failures") == [
        ("budget_exhausted", "w:verify-1")
    ]


@ingested(tree("extract_unreadable"))
def test_an_unreadable_field_stops_all_spending(store):
    assert rows(store, "select rule, detail from violations") == []
    assert rows(store, SPENT) == [
        ("planner", 2000),
        ("lead:extract", 1500),
        ("w:extract-1", 5000),
        ("w:extract-2", 5000),
    ]
    ((failure_class, evidence),) = rows(store, "select failure_class, evidence from failures")
    assert failure_class == "killed"
    assert "w:extract-2 returned a field that it marked unreadable" in evidence


def test_the_samples_show_each_class_of_failure_and_break_no_rule(samples):
    assert {name for (name,) in rows(samples, "select failure_class from failures")} == {
        "budget_exhausted",
        "coordination_failure",
        "depth_exceeded",
        "incomplete",
        "killed",
        "task_failure",
        "tool_error_unrecovered",
    }
    assert rows(samples, "select rule, detail from violations") == []
    assert rows(samples, "select reason from rejects") == []
    assert rows(samples, "select distinct link from event_tree") == [("ok",)]
