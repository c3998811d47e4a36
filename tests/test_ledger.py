"""Budgets, prices and the audit, on traces that no tracekit producer wrote."""

from datetime import UTC, datetime

import pytest
from genai_prices import Usage, calc_price
from shared_store import ingested
from traces import START, Trace, rows, simple_run

from tracekit import TracekitError


def spend(trace, agent, requested, spent):
    reservation = trace.add("budget_reserve", agent, tokens=requested)
    trace.llm(agent, 1, 1)
    trace.add("budget_settle", reservation, tokens=spent)
    return reservation


def pooled():
    trace = Trace(limits={"pool_tokens": 100})
    boss = trace.agent("boss")
    spend(trace, boss, 50, 30)
    worker = trace.worker(boss, "worker")
    spend(trace, worker, 60, 55)
    trace.add("budget_refused", worker, requested=40, remaining=15)
    return trace


@ingested(pooled())
def test_a_run_with_budget_events_is_ledgered_from_them_alone(store):
    query = "select seq, agent, status, requested, tokens, remaining from budget_ledger order by 1"
    assert rows(store, query) == [
        (1, "boss", "spent", 50, 30, 70),
        (2, "worker", "spent", 60, 55, 15),
        (3, "worker", "refused", 40, 0, 15),
    ]
    assert store.ledger("r1").select("agent", "tokens", "subtree_tokens", "refusals").rows() == [
        ("boss", 30, 85, 0),
        ("worker", 55, 55, 1),
    ]
    assert store.audit().is_empty()


def runs_to_replay():
    unknown = Trace("unknown")
    unknown.llm(unknown.agent("a"), input=None)
    return [pooled(), simple_run("small"), unknown]


@ingested(*runs_to_replay())
def test_replaying_another_pool(store):

    def stops(pool):
        frame = store.ledger(pool=pool).sort("run_id")
        return frame.select("would_stop", "agent", "requested", "remaining").rows()

    fits, unknowable = (False, None, None, None), (None, None, None, None)
    assert stops(89) == [(True, "worker", 60, 59), fits, unknowable]
    assert stops(125) == [fits, fits, unknowable]
    assert stops(14)[:2] == [(True, "boss", 50, 14), (True, "solo", 15, 14)]


def violations():
    overdrawn = Trace("overdrawn", limits={"pool_tokens": 10})
    spend(overdrawn, overdrawn.agent("a"), 10, 11)

    late = Trace("late")
    agent = late.agent("a")
    late.add("kill", agent, by="watcher")
    spend(late, agent, 5, 5)
    late.llm(agent)

    in_flight = Trace("in flight")
    agent = in_flight.agent("a")
    reservation = in_flight.add("budget_reserve", agent, tokens=5)
    in_flight.add("kill", agent, by="watcher")
    in_flight.llm(agent)
    in_flight.add("budget_settle", reservation, tokens=5)

    deep = Trace("deep", limits={"max_depth": 1})
    deep.worker(deep.worker(deep.agent("a"), "b"), "c")

    routed = Trace("routed")
    scopes = {"desk": "supervisor", "bank": "integration", "lab": "research"}
    agents = [{"name": name, "scope": scope} for name, scope in scopes.items()]
    routed.add("routing_table", routed.root, agents=agents, routes={"ask": "desk"})
    boss = routed.agent("boss")
    routed.tool(routed.worker(boss, "Desk", tools=["read"]), "erase")
    routed.worker(boss, "bank", invoked="direct")
    routed.worker(boss, "lab")
    routed.worker(boss, "stranger")

    return [overdrawn, late, in_flight, deep, routed]


@ingested(*violations())
def test_each_rule_of_the_audit(store):
    assert store.audit().select("run_id", "rule", "detail").rows() == [
        ("deep", "depth_exceeded", "c ran at depth 2, past the limit of 1."),
        ("late", "spend_after_kill", "a called a model after the kill switch was tripped."),
        ("late", "spend_after_kill", "a reserved tokens after the kill switch was tripped."),
        ("overdrawn", "pool_overdrawn", "a took the run to 11 tokens, past its pool of 10."),
        ("routed", "out_of_scope_route", "lab was routed to, but its scope is research."),
        (
            "routed",
            "out_of_scope_route",
            "stranger was routed to, but it is not in the routing table.",
        ),
        ("routed", "tool_not_allowed", "Desk called erase, which is not among its tools."),
    ]
    assert rows(store, "select agent, scope, intent, delegations from routing order by 1") == [
        ("bank", "integration", None, 0),
        ("desk", "supervisor", "ask", 1),
        ("lab", "research", None, 1),
    ]


LISTED_CALLS = [
    ("gpt-4o-mini", 1000, 200, 0, 0),
    ("gpt-4o-mini", 1000, 200, 600, 0),
    ("claude-sonnet-4-5", 1000, 50, 300, 500),
    ("gemini-2.5-pro", 200_000, 10, 0, 0),
    ("gemini-2.5-pro", 200_001, 10, 1000, 0),
    ("deepseek-chat", 5000, 100, 0, 0),
]


def listed_calls():
    trace = Trace()
    agent = trace.agent("a")
    for model, input_tokens, output, read, written in LISTED_CALLS:
        trace.llm(agent, input_tokens, output, model=model, cached_input=read, cache_write=written)
    return trace


@ingested(listed_calls())
def test_cost_equals_the_price_library(store):
    expected = []
    for model, input_tokens, output, read, written in LISTED_CALLS:
        usage = Usage(
            input_tokens=input_tokens,
            output_tokens=output,
            cache_read_tokens=read,
            cache_write_tokens=written,
        )
        when = datetime.fromtimestamp(START, UTC)
        expected.append(float(calc_price(usage, model, genai_request_timestamp=when).total_price))
    costs = store.sql("select cost_usd from llm_calls order by started_at")["cost_usd"]
    assert costs.to_list() == pytest.approx(expected)
    assert rows(store, "select cost_usd from runs") == [(pytest.approx(sum(expected)),)]


def listed_and_unlisted():
    trace = Trace()
    agent = trace.agent("a")
    trace.llm(agent, 1_000_000, 0, model="gpt-4o-mini")
    trace.llm(agent, 3_000_000, 500_000, model="House-7B", cached_input=1_000_000)
    return trace


@ingested(listed_and_unlisted())
def test_own_prices_apply_to_runs_already_stored(store, tmp_path):
    assert rows(store, "select cost_usd from runs") == [(None,)]

    prices = tmp_path / "prices.toml"
    prices.write_text("[model.house-7b]\ninput = 1\noutput = 4\ncached_input = 0.25\n")
    store.ingest(prices=prices)
    assert rows(store, "select cost_usd from runs") == [(pytest.approx(0.15 + 2 + 2 + 0.25),)]

    prices.write_text("[model.house-7b]\ninput = 1\noutptu = 4\n")
    with pytest.raises(TracekitError, match=r"`outptu`. Did you mean `output`"):
        store.ingest(prices=prices)
