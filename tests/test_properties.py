"""Seeded properties of ingest and of the trees."""

import json
import random

import pytest
from traces import SAMPLES, rows, snapshot, write_jsonl

import tracekit
from tracekit._ingest import batches
from tracekit._store import cache

TYPES = [
    *("agent_start", "worker_start", "supervisor_start", "llm_call", "llm_response", "tool_call"),
    *("tool_result", "agent_finish", "worker_finish", "peer_handoff", "error", "kill", "grade"),
    *("budget_reserve", "budget_settle", "budget_refused", "routing_table", "run_start", "span"),
    *("critic_review", "revision_start", "depth_refused"),
]
FIELDS = [
    *("usage", "tokens", "result", "arguments", "error", "tools", "labels", "limits", "routes"),
    *("agents", "passed", "model", "trial", "requested", "remaining", "attributes", "events"),
    *("task_prompt", "end_time_ns", "resource", "final_output", "handoff_message", "score"),
]
VALUES = [
    None,
    -1,
    2**63 - 1,
    2**70,
    1e308,
    float("nan"),
    "",
    "{",
    "x",
    True,
    [],
    [[1]],
    {"input": "x"},
]


def tangled_run(rng, run_id):
    """Random types, payloads and parents: with orphans, cycles and several roots."""
    size = rng.randint(1, 40)
    return [
        {
            "event_id": number,
            "parent_event_id": rng.choice(
                [None, rng.randrange(size + 3), *[rng.randrange(number) if number else None] * 8]
            ),
            "timestamp": 1_700_000_000 + number,
            "event_type": rng.choice(TYPES),
            "payload": {field: rng.choice(VALUES) for field in rng.sample(FIELDS, 8)},
            "metadata": {"run_id": run_id},
        }
        for number in range(size)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2))])
def test_any_order_split_or_repeat_equals_one_clean_ingest(load, tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    files = rng.sample(sorted(SAMPLES.glob("*.jsonl")), 12)
    events = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    events += [event for number in range(10) for event in tangled_run(rng, f"t{number}")]
    clean = snapshot(load(events))

    monkeypatch.setattr(batches, "BATCH_LINES", 150)
    monkeypatch.setattr(cache, "_EVENTS_AT_ONCE", 400)
    events += rng.sample(events, 50)
    rng.shuffle(events)
    parts = [write_jsonl(tmp_path / f"{number}.jsonl", events[number::6]) for number in range(6)]
    store = tracekit.open(tmp_path / "store.duckdb")
    for chosen in (parts[:1], parts[1:], parts[2:3]):
        assert store.ingest(chosen).rejected == 0
    assert snapshot(store) == clean
    store.rebuild()
    assert snapshot(store) == clean


def walked(events):
    by_id = {event["event_id"]: event for event in events}

    def ancestors(event):
        chain = [event]
        while (parent := by_id.get(chain[-1]["parent_event_id"])) and parent not in chain:
            chain.append(parent)
        return chain

    def on_cycle(event):
        return ancestors(event)[-1]["parent_event_id"] == event["event_id"]

    def opens_agent(event):
        parent = None if on_cycle(event) else by_id.get(event["parent_event_id"])
        if event["event_type"] == "agent_start":
            return not parent or parent["event_type"] != "worker_start"
        return event["event_type"] in ("worker_start", "supervisor_start")

    for event in events:
        chain = ancestors(event)
        depth = len(chain) - 1 if chain[-1]["parent_event_id"] is None else None
        cut = next((place for place, each in enumerate(chain) if on_cycle(each)), len(chain))
        agent = next(
            (str(each["event_id"]) for each in chain[: cut + 1] if opens_agent(each)), None
        )
        is_orphan = event["parent_event_id"] not in (None, *by_id)
        link = "cycle" if on_cycle(event) else "orphan" if is_orphan else "ok"
        yield event["metadata"]["run_id"], str(event["event_id"]), depth, agent, link


@pytest.mark.slow
def test_trees_agree_with_a_plain_walk(load):
    rng = random.Random(7)
    runs = [tangled_run(rng, f"t{number}") for number in range(300)]
    store = load([event for run in runs for event in run])
    found = rows(store, "select run_id, event_id, depth, agent_id, link from event_tree")
    expected = [row for run in runs for row in walked(run)]
    assert {row[-1] for row in expected} == {"ok", "orphan", "cycle"}
    assert sorted(found, key=repr) == sorted(expected, key=repr)
    assert len(store.runs()) == len(runs)


def test_tokens_reconcile_between_agents_ledger_and_runs(samples):
    query = """
        select run_id, runs.tokens, own, top, ledgered
        from runs
        join (select run_id, sum(tokens) as own, sum(subtree_tokens) filter (depth = 0) as top
              from agents group by run_id) using (run_id)
        join (select run_id, sum(tokens) as ledgered from budget_ledger group by run_id)
            using (run_id)
    """
    totals = rows(samples, query)
    assert len(totals) == len(list(SAMPLES.glob("*.jsonl")))
    assert all(len(set(figures)) == 1 for _, *figures in totals)
