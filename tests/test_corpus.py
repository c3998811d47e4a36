"""Real traces with published or independently counted answers."""

import csv
import json

import pytest
from new_stores import empty_store
from traces import rows

FRAMEWORKS = [
    *("langgraph", "openai-agents", "openai-agents-double", "openai-agents-handoffs"),
    *("pydantic-ai", "smolagents", "strands-agents"),
]
WITHOUT_CACHED_TOKENS = ("openai-agents", "openai-agents-handoffs", "smolagents")
COUNTS = ("llm_calls", "tool_calls", "delegations", "input_tokens", "output_tokens")


@pytest.mark.parametrize("graded_by", ["summary", "task spec"])
def test_every_run_of_the_sweep(load, corpus, from_corpus, graded_by):
    if graded_by == "summary":
        store = from_corpus("agent-arena")
    else:
        traces = (corpus / "agent-arena").glob("*.jsonl")
        store = load(*traces, tasks=corpus / "agent-arena.tasks.toml")
    found = store.sql("""
        select runs.*, derived_class,
            (select max(depth) from event_tree where run_id = runs.run_id) as max_event_depth,
            (select string_agg(subject) from findings
                where run_id = runs.run_id and kind = 'lost_fact') as lost_fact,
            (select string_agg(subject) from findings
                where run_id = runs.run_id and kind = 'phantom_action') as phantom_action
        from runs left join failures using (run_id)
    """)
    by_id = {row["run_id"]: row for row in found.to_dicts()}
    with (corpus / "agent-arena.expected.csv").open() as file:
        expected = list(csv.DictReader(file))
    assert len(by_id) == len(expected) == 28
    for wanted in expected:
        row = by_id[wanted["run_id"]]
        assert row["source"].endswith(wanted.pop("file"))
        assert {key: "" if row[key] is None else str(row[key]) for key in wanted} == wanted
        assert row["derived_class"] == row["failure_class"]
    assert sorted(rows(store, "select cause, agent, count(*) from failures group by all")) == [
        ("lost_fact", "CRM Worker", 2),
        ("lost_fact", "crm_peer", 3),
        ("phantom_action", "Ticketing Worker", 1),
    ]


def test_the_published_figures_of_the_sweep(from_corpus):
    store = from_corpus("agent-arena")
    means = store.report(by="architecture").select(
        "passed", "runs", "mean_llm_calls", "mean_tokens"
    )
    published = [(6, 6, 6, 3914.3), (3, 6, 5, 2477.0), (6, 6, 4, 2728.8), (7, 10, 9.6, 4219.3)]
    assert means.rows() == [pytest.approx(row, abs=0.05) for row in published]
    assert store.runs()["cost_usd"].sum() == pytest.approx(0.0418, abs=5e-5)
    assert store.audit().is_empty()
    against_one = store.compare("supervisor_worker", "single_agent")
    assert against_one["p_value"][0] == pytest.approx(1.0)
    assert against_one["trials_needed"][:2].to_list() == [19, 27]
    assert store.compare("supervisor_worker", "peer_to_peer")["p_value"][1] == pytest.approx(1 / 6)
    assert store.compare("peer_to_peer", "single_agent")["p_value"][1] == pytest.approx(0.1)


@pytest.fixture(scope="module", params=["jsonl", "pb"])
def captures(request, corpus):
    files = [corpus / "otlp" / each / f"traces.otlp.{request.param}" for each in FRAMEWORKS]
    with empty_store() as store:
        assert store.ingest(files).rejected == 0
        yield store


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_framework_captures(corpus, captures, framework):
    store, folder = captures, corpus / "otlp" / framework
    shares_history = framework.endswith("handoffs")
    expected = json.loads((folder / "expected.json").read_text())["runs"]
    assert len(store.runs(where=f"contains(source, '/{framework}/')")) == len(expected)
    for wanted in expected:
        this_run = f"run_id = '{wanted['trace_id']}'"
        if framework in WITHOUT_CACHED_TOKENS:
            wanted["cached_input_tokens"] = None
        if shares_history:
            wanted["delegations"] = 0
            assert rows(store, f"select kind from handoffs where {this_run}") == [("peer",)] * 4
        figures = {key: wanted[key] for key in (*COUNTS, "tool_errors", "cached_input_tokens")}
        assert store.runs(where=this_run).select(*figures).to_dicts() == [figures]
        agents = store.sql(f"""
            select name, sum(columns('^(llm_calls|input_tokens|output_tokens)$'))::bigint
            from agents where {this_run} group by name""")
        assert {row.pop("name"): row for row in agents.to_dicts()} == wanted["agents"]
        kinds = {
            "phantom": [("phantom_action",)],
            "lost_fact": [] if shares_history else [("lost_fact",)],
        }
        found = rows(store, f"select kind from findings where {this_run}")
        assert found == kinds.get(wanted["scenario"], [])


def test_the_otlp_specifications_example(load, corpus):
    store = load(corpus / "otlp" / "spec-example.json")
    query = "select run_id, events, llm_calls, broken_links from runs"
    assert rows(store, query) == [("5b8efff798038103d269b633813fc60c", 1, 0, 1)]


def test_tau_bench(from_corpus):
    store = from_corpus("tau-bench")
    pass_k = [store.report(by=[], pass_k=k)["pass_hat_k"][0] for k in (1, 2, 3, 4)]
    assert pass_k == pytest.approx([0.420, 0.273, 0.220, 0.200], abs=5e-4)
    assert store.runs().select("llm_calls", "tool_calls", "tool_errors").sum().rows() == [
        (2454, 1164, 73)
    ]
    query = """select kind, outcome, count(distinct run_id) from findings join runs using (run_id)
        group by all"""
    counts = {(kind, outcome): count for kind, outcome, count in rows(store, query)}
    assert counts["unrecovered_tool_error", "fail"] == 6
    assert counts["unrecovered_tool_error", "pass"] == 4
    assert counts.get(("phantom_action", "pass"), 0) <= 2
