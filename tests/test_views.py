"""A small trace, a query and the rows worked out by hand, for each view."""

from datetime import UTC, datetime

import pytest
from shared_store import ingested
from traces import Trace, rows, simple_run, write_jsonl


def team():
    """A supervisor (100 tokens) over a reader (20) over a helper (3), and a writer (50)."""
    trace = Trace(architecture="team", trial=2, labels={"prompt": "v2"})
    boss = trace.add("supervisor_start", trace.root, model="m")  # e1
    trace.llm(boss, 90, 10, cached_input=40)
    reader = trace.worker(boss, "reader", "Read it.")  # e5
    inner = trace.agent(parent=reader)
    trace.llm(inner, 15, 5)
    trace.tool(inner, "fetch", {"id": 7}, '{"size": 3}')
    helper = trace.worker(inner, "helper", "Count.")  # e12
    trace.llm(helper, 2, 1)
    trace.report_back(helper, "Three.")
    trace.finish(inner, "It has three.")
    trace.report_back(reader, "It has three.")
    writer = trace.worker(boss, "writer", "Write it.")  # e21
    trace.llm(writer, error="overloaded")
    trace.llm(writer, 40, 10)
    trace.tool(writer, "save", result="disk full", error=True)
    trace.tool(writer, "save")
    trace.report_back(writer, "Nothing to add.")
    trace.add("supervisor_finish", boss, final_output="All done.")  # e32
    trace.grade(True, score=0.5)
    return trace


def odd_event():
    event = {
        "event_id": 7,
        "event_type": "mood",
        "timestamp": "2026-03-01T12:00:00+02:00",
        "payload": {"level": 3},
        "metadata": {"run_id": "r", "host": "a"},
        "colour": "red",
    }
    return [event]


@ingested(odd_event())
def test_events_keep_unknown_types_and_fields(store):
    query = "select * exclude (source) from events"
    assert rows(store, query) == [
        (
            *("r", "7", None, "mood", datetime(2026, 3, 1, 10, tzinfo=UTC)),
            *('{"level":3}', '{"run_id":"r","host":"a"}', 1, '{"colour":"red"}'),
        )
    ]


@ingested(team())
def test_agents_with_own_and_subtree_tokens(store):
    query = """select agent_id, parent_agent_id, name, role, depth, llm_calls, tool_calls, tokens,
        subtree_tokens from agents order by seq"""
    assert rows(store, query) == [
        ("e1", None, "supervisor", "supervisor", 0, 1, 0, 100, 173),
        ("e5", "e1", "reader", "worker", 1, 1, 1, 20, 23),
        ("e12", "e5", "helper", "worker", 2, 1, 0, 3, 3),
        ("e21", "e1", "writer", "worker", 1, 2, 2, 50, 50),
    ]


@ingested(team())
def test_calls_handoffs_ledger_and_run_of_a_team(store):
    query = "select agent_id, input_tokens, output_tokens, failed, duration_s from llm_calls"
    assert rows(store, f"{query} order by started_at") == [
        ("e1", 90, 10, False, 1),
        ("e5", 15, 5, False, 1),
        ("e12", 2, 1, False, 1),
        ("e21", None, None, True, 1),
        ("e21", 40, 10, False, 1),
    ]
    query = "select agent_id, tool_name, arguments, result, failed from tool_calls order by seq"
    assert rows(store, query) == [
        ("e5", "fetch", '{"id":7}', '{"size": 3}', False),
        ("e21", "save", "{}", '"disk full"', True),
        ("e21", "save", "{}", '"ok"', False),
    ]
    assert rows(store, "select kind, from_agent, to_agent, message from handoffs order by seq") == [
        ("delegation", "supervisor", "reader", "Read it."),
        ("delegation", "reader", "helper", "Count."),
        ("summary", "helper", "reader", "Three."),
        ("summary", "reader", "supervisor", "It has three."),
        ("delegation", "supervisor", "writer", "Write it."),
        ("summary", "writer", "supervisor", "Nothing to add."),
    ]
    assert rows(
        store, "select seq, agent, status, tokens, remaining from budget_ledger order by 1"
    ) == [
        (1, "supervisor", "spent", 100, None),
        (2, "reader", "spent", 20, None),
        (3, "helper", "spent", 3, None),
        (4, "writer", "spent", 50, None),
    ]
    expected = {
        "architecture": "team",
        "task": "t1",
        "trial": 2,
        "model": "m",
        "outcome": "pass",
        "labels": '{"prompt":"v2"}',
        "events": 34,
        "llm_calls": 5,
        "tool_calls": 3,
        "tool_errors": 1,
        "delegations": 3,
        "input_tokens": 147,
        "output_tokens": 26,
        "cached_input_tokens": 40,
        "tokens": 173,
        "cost_usd": None,
        "duration_s": 32,
        "final_output": "All done.",
        "score": 0.5,
        "simulated": False,
    }
    assert store.sql("from runs").select(*expected).to_dicts() == [expected]


def peers_and_a_debate():
    peers = Trace("peers")
    peers.finish(peers.agent())
    handoff = peers.add(
        "peer_handoff", peers.root, from_agent="scout", to_agent="pilot", handoff_message="Go."
    )
    peers.finish(peers.agent(parent=handoff))
    debate = Trace("debate")
    debate.finish(debate.agent())
    debate.finish(debate.agent())
    debate.add("critic_review", debate.root, critique="Too long.")
    revision = debate.add("revision_start", debate.root, critique="Too long.")
    debate.finish(debate.agent(parent=revision))
    return [peers, debate]


@ingested(*peers_and_a_debate())
def test_unnamed_agents_take_the_best_name_on_offer(store):
    assert rows(store, "select name, role, depth from agents order by run_id, seq") == [
        ("proposer", "proposer", 0),
        ("critic", "critic", 0),
        ("reviser", "reviser", 0),
        ("scout", "peer", 0),
        ("pilot", "peer", 0),
    ]
    assert rows(store, "select kind, from_agent, to_agent, message from handoffs order by 1") == [
        ("critique", "critic", "reviser", "Too long."),
        ("peer", "scout", "pilot", "Go."),
    ]
    assert rows(store, "select sum(delegations)::int from runs") == [(0,)]


def tangled():
    trace = Trace()
    agent = trace.agent("a")
    trace.llm(agent, 7, 3)
    trace.add("note", "e5")
    trace.add("note", "e4")
    trace.add("note", "e5")
    trace.add("note", "e7")
    return trace


@ingested([event for event in tangled() if event["event_id"] != "e1"])
def test_orphans_and_cycles_are_marked_counted_and_healed(store, tmp_path):
    tree = "select event_id, depth, agent_id, link from event_tree order by position"
    assert rows(store, tree) == [
        ("e0", 0, None, "ok"),
        ("e2", None, None, "orphan"),
        ("e3", None, None, "ok"),
        ("e4", None, None, "cycle"),
        ("e5", None, None, "cycle"),
        ("e6", None, None, "ok"),
        ("e7", None, None, "cycle"),
    ]
    assert rows(store, "select events, llm_calls, tokens, broken_links from runs") == [
        (7, 1, 10, 4)
    ]

    store.ingest(write_jsonl(tmp_path / "late.jsonl", [tangled()[1]]))
    assert rows(store, tree)[1:4] == [
        ("e1", 1, "e1", "ok"),
        ("e2", 2, "e1", "ok"),
        ("e3", 3, "e1", "ok"),
    ]


def stray_results():
    trace = Trace()
    agent = trace.agent("a")
    trace.add("llm_call", agent)
    trace.add("llm_response", agent, usage={"input": 1, "output": 2})
    trace.add("llm_response", "missing", usage={"input": 10, "output": 20})
    trace.add("tool_call", agent, tool_name="x", tool_call_id="c1")
    trace.add("tool_result", agent, tool_call_id="c1", result="no", error=True)
    return trace


@ingested(stray_results())
def test_a_result_counts_once_beside_its_call_or_without_one(store):
    query = "select llm_calls, input_tokens, output_tokens, tool_calls, tool_errors from runs"
    assert rows(store, query) == [(2, 11, 22, 1, 1)]


def deep_chain():
    trace = Trace()
    for number in range(20_000):
        trace.add("note", f"e{number}")
    return trace[::-1]


@ingested(deep_chain())
def test_a_chain_20000_deep(store):
    assert rows(store, "select max(depth), count(*) from event_tree") == [(20_000, 20_001)]


def unknown_usage():
    partly, never, absurd = Trace("partly"), Trace("never"), Trace("absurd")
    agent = partly.agent("a")
    partly.llm(agent)
    partly.llm(agent, input=None)
    never.finish(never.agent("a"))
    absurd.llm(absurd.agent("a"), 2**70, -4)
    return [partly, never, absurd]


@ingested(*unknown_usage())
def test_unknown_usage_is_null_and_never_zero(store):
    unknown = [(None, None, None)] * 3
    assert rows(store, "select input_tokens, output_tokens, tokens from runs") == unknown
    assert rows(store, "select input_tokens, tokens, subtree_tokens from agents") == unknown
    assert rows(store, "select mean_tokens, runs_with_tokens from call_counts") == [(None, 0)]


def mixed_verdicts():
    verdicts = [True] * 5 + [False] * 2 + [None]
    runs = [simple_run(f"r{number}", passed) for number, passed in enumerate(verdicts)]
    unfinished = simple_run("cut", None)[:-1]
    return [*runs, unfinished, simple_run("other", None, task="t2")]


@ingested(*mixed_verdicts())
def test_pass_rates_and_call_counts(store):
    query = "select * exclude (architecture, simulated, dataset) from pass_rates"
    assert rows(store, query) == [
        pytest.approx(("t1", 9, 5, 2, 1, 1, 5 / 7, 5 / 8, 0.3589, 0.9178), abs=5e-5),
        ("t2", 1, 0, 0, 0, 1, None, None, None, None),
    ]
    query = "select * exclude (architecture, task, dataset) from call_counts where task = 't1'"
    assert rows(store, query) == [pytest.approx((1, 1, 0, 15, 0, 53 / 9, None, 9, 0))]


def each_way_to_end():
    def run(name, *steps, grade=None, finished=True, **graded):
        trace = Trace(name)
        agent = trace.agent("a")
        for step in steps:
            if step in ("error", "answer"):
                trace.llm(agent, error="503" if step == "error" else None)
            else:
                trace.add(step[0], agent, **step[1])
        if finished:
            trace.finish(agent)
        if grade is not None:
            trace.grade(grade, **graded)
        return trace

    operator = ("kill", {"by": "operator", "reason": "Ctrl-C"})
    watcher = ("kill", {"by": "watcher", "reason": "bad output"})
    refusal = ("budget_refused", {"requested": 9, "remaining": 2})
    too_deep = ("depth_refused", {"worker": "w", "depth": 2, "limit": 1})
    open_handoff = run("open hand-off")
    open_handoff.add("peer_handoff", "e0", handoff_message="Over to you.")
    closed = run("run_finish", finished=False)
    closed.add("run_finish", "e0")
    regraded = run("last grade", grade=True)
    regraded.grade(False, failure_class="sloppy")
    return [
        run("supplied pass", operator, grade=True),
        run("operator", operator, grade=False),
        run("watcher", "error", watcher),
        run("pool", refusal, watcher, finished=False),
        run("depth", too_deep),
        run("provider", "answer", "error", grade=False),
        run("retried", "error", "answer", grade=False),
        run("graded incomplete", grade=False, failure_class="incomplete"),
        run("supplied fail", grade=False, finished=False),
        run("unfinished", finished=False),
        run("finished"),
        *(open_handoff, closed, regraded),
    ]


@ingested(*each_way_to_end())
def test_outcome_follows_the_first_line_that_applies(store):
    query = """select run_id, outcome, runs.failure_class, cause
        from runs left join failures using (run_id)"""
    assert {name: rest for name, *rest in rows(store, query)} == {
        "supplied pass": ["pass", None, None],
        "operator": ["incomplete", "incomplete", "killed"],
        "watcher": ["fail", "killed", "killed"],
        "pool": ["fail", "budget_exhausted", "budget_exhausted"],
        "depth": ["fail", "depth_exceeded", "depth_exceeded"],
        "provider": ["incomplete", "incomplete", "provider_error"],
        "retried": ["fail", "task_failure", "unexplained"],
        "graded incomplete": ["incomplete", "incomplete", "unexplained"],
        "supplied fail": ["fail", "task_failure", "unexplained"],
        "unfinished": ["incomplete", "incomplete", "unexplained"],
        "finished": ["ungraded", None, None],
        "open hand-off": ["incomplete", "incomplete", "unexplained"],
        "run_finish": ["ungraded", None, None],
        "last grade": ["fail", "sloppy", "unexplained"],
    }
    assert rows(
        store, "select evidence from failures where run_id in ('pool', 'watcher') order by run_id"
    ) == [
        ("a was refused: 9 tokens requested with 2 left.",),
        ("The kill switch was tripped by watcher: bad output.",),
    ]
