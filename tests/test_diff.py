"""`diff`: two runs paired by what they did."""

import json
import random

import pytest
from browsing import relay
from conversations import calls_run
from new_stores import empty_file
from traces import rows, write_jsonl

import tracekit

LONG = "x" * 3000
RELEASED = [
    "change",
    *(
        f"{name}_{side}"
        for side in "ab"
        for name in ("seq", "tool_name", "arguments", "failed", "event_id")
    ),
]


def shuffled(run_id, seed, length):
    choose = random.Random(seed).choice
    return calls_run(run_id, *((choose("abcd"), {"n": choose(range(3))}) for _ in range(length)))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("diff")
    traces = [
        relay("lost", False),
        relay("kept", True),
        calls_run("a", ("find", {"q": 1}), ("log", {}), ("book", {"seat": 62, "bags": [1, 2]})),
        calls_run("b", ("find", {"q": 1}), ("book", {"bags": [1, 3], "seat": 62.0}), ("mail", {})),
        calls_run("twice", ("get", {"id": "AAAA"}), ("get", {"id": "ZZZ1"})),
        calls_run("once", ("get", {"id": "ZZZ2"})),
        calls_run("long-1", ("write", {"text": LONG + "1"}, {"ok": True})),
        calls_run("long-2", ("write", {"text": LONG + "2"}, {"ok": True})),
        calls_run("long-3", ("write", {"text": LONG + "2"}, {"ok": 1})),
        *(
            shuffled(f"mix-{seed}", seed, length)
            for seed, length in enumerate((0, 9, 30, 400, 500))
        ),
    ]
    events = [event for trace in traces for event in trace]
    empty_file(folder / "store.duckdb").ingest(write_jsonl(folder / "t.jsonl", events))
    return folder / "store.duckdb"


@pytest.fixture
def store(path):
    return tracekit.open(path)


def test_only_calls_of_one_tool_are_paired(store):
    table = store.diff("a", "b")
    assert table.columns[: len(RELEASED)] == RELEASED
    assert table.select("change", "tool_name_a", "tool_name_b", "differences").rows() == [
        ("same", "find", "find", []),
        ("only_a", "log", None, []),
        ("changed", "book", "book", ["arguments.bags[1]"]),
        ("only_b", None, "mail", []),
    ]
    assert table["matters"].to_list() == [False, True, False, False]


def test_of_several_calls_of_a_tool_the_likest_is_the_partner(store):
    assert store.diff("twice", "once").select("seq_a", "seq_b").rows() == [(1, None), (2, 1)]


def test_long_arguments_are_whole_and_results_are_compared(store, cli, path):
    (row,) = store.diff("long-1", "long-2").to_dicts()
    assert (row["change"], json.loads(row["arguments_b"])) == ("changed", {"text": LONG + "2"})
    (row,) = store.diff("long-2", "long-3").to_dicts()
    assert (row["change"], row["differences"]) == ("same", ["result.ok"])
    assert (
        "same tool calls, with different results"
        in cli("diff", "long-2", "long-3", "--db", path).stdout
    )


@pytest.mark.slow
def test_the_dropped_fact_is_the_first_difference_that_matters(store, cli, path):
    (first,) = store.diff("lost", "kept", messages=True).filter("matters").to_dicts()
    assert (first["kind"], first["speaker_a"]) == ("handoff", "scout")
    assert (first["text_a"], first["text_b"]) == ("The parcel is red.", "The parcel is oversized.")
    assert store.diff("lost", "kept")["kind"].to_list() == ["tool", "tool"]
    printed = " ".join(cli("diff", "lost", "kept", "--db", path).stdout.split())
    assert (
        "matters A The parcel is red. B The parcel is oversized. ! A: Cause: lost fact" in printed
    )
    assert "A arguments.action: ship B arguments.action: hold" in printed
    assert "The runs differ in 1 of 2 tool calls" in printed


@pytest.mark.parametrize(("a", "b"), [(0, 1), (1, 2), (2, 3), (3, 4), (4, 4)])
def test_each_call_is_in_one_row_and_in_its_order(store, a, b):
    table = store.diff(f"mix-{a}", f"mix-{b}")
    for side, seed in (("a", a), ("b", b)):
        calls = f"select seq, tool_name from tool_calls where run_id = 'mix-{seed}' order by seq"
        assert table.select(f"seq_{side}", f"tool_name_{side}").drop_nulls().rows() == rows(
            store, calls
        )
    for row in table.drop_nulls(["seq_a", "seq_b"]).to_dicts():
        assert row["tool_name_a"] == row["tool_name_b"]
        assert (row["change"] == "same") == (row["arguments_a"] == row["arguments_b"])
    assert (a == b) == (set(table["change"]) == {"same"})


def test_the_sweeps_dropped_credit_hold_shows(corpus, load):
    store = load(corpus / "agent-arena", tasks=corpus / "agent-arena.tasks.toml")
    query = "select run_id from runs where architecture = 'supervisor_worker' and task = 'task_02'"
    failed, passed = (rows(store, f"{query} and outcome = '{each}'") for each in ("fail", "pass"))
    assert (len(failed), len(passed)) == (2, 5)
    for (a,), (b,) in zip(failed * 3, passed, strict=False):
        (first,) = store.diff(a, b, messages=True).filter("matters").to_dicts()
        assert "credit hold" in first["text_b"].lower()
        assert "hold" not in first["text_a"].lower()
