"""Codex's logs, on invented conversations."""

import gzip
import json
from itertools import permutations

import pytest
from new_stores import empty_store

TOTALS = "select sum(llm_calls)::int, sum(input_tokens)::int, sum(tool_calls)::int from runs"


def line(kind, **payload):
    return {"timestamp": "2026-03-01T10:00:00.000Z", "type": kind, "payload": payload}


def meta(thread, **fields):
    return line("session_meta", id=thread, cwd="/code/shop", **fields)


def says(role, text):
    return line(
        "response_item", type="message", role=role, content=[{"type": "text", "text": text}]
    )


def call(call_id, name="exec_command"):
    return line("response_item", type="function_call", name=name, arguments="{}", call_id=call_id)


def output(call_id, text="ok"):
    return line("response_item", type="function_call_output", call_id=call_id, output=text)


def usage(sent):
    return {"input_tokens": sent, "cached_input_tokens": sent // 2, "output_tokens": sent // 10}


def count(total, last):
    info = {"total_token_usage": usage(total), "last_token_usage": usage(last)}
    return line("event_msg", type="token_count", info=info)


def record(response, sent):
    return line("token_usage_record", response_id=response, usage=usage(sent))


def spawned_by(parent, name):
    spawn = {"parent_thread_id": parent, "agent_nickname": name}
    return {"source": {"subagent": {"thread_spawn": spawn}}}


def save(home, name, lines, day="01"):
    path = home / "sessions" / "2026" / "03" / day / f"rollout-{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(each) + "\n" for each in lines))
    return path


TURN = [line("turn_context", model="gpt-5"), says("user", "Go.")]
DONE = says("assistant", "Done.")
HISTORY = [*TURN, call("c1"), count(100, 100), output("c1"), DONE, count(300, 200)]
LOGS = {
    "repeats": [
        says("user", "<environment_context>"),
        *TURN,
        line("event_msg", type="token_count", info=None),
        call("a"),
        call("b"),
        count(100, 100),
        output("a", "Wall time: 1\nProcess exited with code 2"),
        line("event_msg", type="exec_command_end", call_id="b", status="failed"),
        output("b"),
        count(100, 100),
        line("event_msg", type="agent_message", message="Done."),
        DONE,
        count(300, 200),
    ],
    "counts-first": [
        *TURN,
        count(100, 100),
        call("a"),
        output("a", '{"metadata": {"exit_code": 1}}'),
        call("b"),
        output("b"),
        count(300, 200),
        DONE,
    ],
    "resumed": [*HISTORY, *TURN, DONE, count(400, 400)],
    "aborted": [*HISTORY, *TURN, call("late"), line("event_msg", type="turn_aborted")],
    "compacted": [
        *TURN,
        DONE,
        record("r1", 100),
        count(100, 100),
        record("r2", 500),
        line("compacted"),
        count(100, 0),
        DONE,
        record("r3", 100),
        count(200, 100),
    ],
    "outage": [*HISTORY, *TURN, line("event_msg", type="error", message="503 Service Unavailable")],
    "parent": [
        *HISTORY,
        call("s1", "spawn_agent"),
        call("s2", "spawn_agent"),
        count(600, 300),
        output("s1", '{"agent_id": "child"}'),
        output("s2", "Refused."),
    ],
    "miscounted": [*TURN, DONE, count(100, 100), DONE, count(900, 200)],
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    home = tmp_path_factory.mktemp("codex")
    for name, lines in LOGS.items():
        save(home, name, [meta(name), *lines])
    child = meta("child", forked_from_id="parent", **spawned_by("parent", "Ada"))
    copied = [each for each in HISTORY if each["type"] != "event_msg"]
    own = [*TURN, says("assistant", "Found."), count(50, 50)]
    save(home, "child", [child, meta("parent"), *copied, *own], day="02")
    below = save(home, "below", [meta("below", **spawned_by("child", "Bo")), *own], day="03")
    archived = home / "archived_sessions" / "rollout-below.jsonl.gz"
    archived.parent.mkdir()
    archived.write_bytes(gzip.compress(below.read_bytes()))
    below.unlink()
    items = [each["payload"] for each in HISTORY if each["type"] == "response_item"]
    header = {"id": "old", "timestamp": "2025-06-01T10:00:00Z", "instructions": None}
    save(home, "old", [header, {"record_type": "state"}, *items])
    with empty_store() as store:
        assert store.ingest(home).rejected == 0
        yield store


def of(store, session, query, order="all"):
    run = "(select run_id from runs where (labels ->> 'session_id') = ?)"
    return store.sql(f"{query} where run_id = {run} order by {order}", [session]).rows()


@pytest.mark.parametrize(
    ("session", "figures"),
    [
        ("repeats", ("ungraded", 2, 2, 2, 300, 150)),
        ("counts-first", ("ungraded", 2, 2, 1, 300, 150)),
        ("resumed", ("ungraded", 3, 1, 0, 700, 350)),
        ("aborted", ("ungraded", 2, 2, 0, 300, 150)),
        ("compacted", ("ungraded", 3, 0, 0, 700, 350)),
        ("outage", ("incomplete", 2, 1, 0, 300, 150)),
        ("parent", ("ungraded", 5, 2, 0, 700, 350)),
        ("old", ("ungraded", 2, 1, 0, None, None)),
    ],
)
def test_a_call_is_a_running_total_that_moved(store, session, figures):
    query = """select outcome, llm_calls, tool_calls, tool_errors, input_tokens,
        cached_input_tokens from runs"""
    assert of(store, session, query) == [figures]


def test_a_run_has_its_project_and_model(store):
    query = "select labels ->> 'project', architecture from runs"
    assert of(store, "repeats", query) == [("/code/shop", "gpt-5 (codex)")]


@pytest.mark.parametrize("session", ["repeats", "counts-first"])
def test_each_thing_is_said_once(store, session):
    said = of(store, session, "select role, text from messages", "seq")
    assert [text for role, text in said if role == "assistant"] == [None, "Done."]


def test_sub_agents_are_found_on_later_days_and_in_the_archive(store):
    agents = of(store, "parent", "select depth, name, llm_calls from agents")
    assert agents == [(0, "codex", 3), (1, "Ada", 1), (2, "Bo", 1)]


def test_the_running_total_checks_the_sum(store):
    query = "select distinct labels ->> 'session_id' from warnings join runs using (run_id)"
    assert store.sql(query).rows() == [("miscounted",)]


def save_family(home, case, *names):
    def fork(name, sent):
        copied = [meta(name + case, forked_from_id=original), meta(original), *history]
        return [*copied, *TURN, DONE, count(300 + sent, sent)]

    original = f"original{case}"
    history = [
        *TURN,
        call(f"c1{case}"),
        count(100, 100),
        output(f"c1{case}"),
        DONE,
        count(300, 200),
    ]
    family = {
        "original": [meta(original), *history, *TURN, DONE, count(700, 400)],
        "fork": fork("fork", 1000),
        "another": fork("another", 2000),
    }
    return [save(home, name + case, family[name]) for name in names]


FORKS = [(order, gone) for order in permutations(["original", "fork"]) for gone in (False, True)]


@pytest.fixture(scope="module")
def forked(tmp_path_factory):
    """Each case's totals after its first log, and after the others; then the count of warnings."""
    home = tmp_path_factory.mktemp("forks")
    with empty_store() as store:

        def totals():
            assert store.ingest(home).rejected == 0
            query = f"{TOTALS} where ends_with(labels ->> 'session_id', ?)"
            return [store.sql(query, [str(case)]).rows() for case in range(len(FORKS))]

        firsts = [save_family(home, str(n), order[0])[0] for n, (order, _) in enumerate(FORKS)]
        before = totals()
        for case, (order, first_is_deleted) in enumerate(FORKS):
            if first_is_deleted:
                firsts[case].unlink()
            save_family(home, str(case), order[1], "another")
        return before, totals(), store.sql("select count(*) from warnings").item()


@pytest.mark.parametrize("case", range(len(FORKS)), ids=list(map(str, FORKS)))
def test_copied_history_counts_once(forked, case):
    before, after, warnings = forked
    (first, _), _ = FORKS[case]
    assert before[case] == [(3, 700 if first == "original" else 1300, 1)]
    assert after[case] == [(5, 3700, 1)]
    assert warnings == 0


def test_history_stays_with_its_original(load, tmp_path):
    save_family(tmp_path, "", "original", "fork", "another")
    tokens = load(tmp_path / "sessions").sql(
        "select labels ->> 'session_id', input_tokens from runs"
    )
    assert dict(tokens.rows()) == {"original": 700, "fork": 1000, "another": 2000}


@pytest.mark.slow
def test_a_sub_agent_that_appears_later_joins_its_run(load, tmp_path):
    save(tmp_path, "parent", [meta("parent"), *LOGS["parent"]])
    store = load(tmp_path / "sessions")
    assert store.sql("select subject from warnings").rows() == [("the missing log of a sub-agent",)]

    save(tmp_path, "child", [meta("child", **spawned_by("parent", "Ada")), *HISTORY], day="02")
    store.ingest(tmp_path / "sessions")
    assert store.sql("select llm_calls, delegations from runs").rows() == [(5, 1)]
