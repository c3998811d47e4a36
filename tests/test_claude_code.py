"""Claude Code's logs, on invented conversations."""

import json
from itertools import product

import pytest
from new_stores import empty_store

TOTALS = "select sum(llm_calls)::int, sum(input_tokens)::int, sum(output_tokens)::int from runs"


def line(kind, uuid, message, **fields):
    at = "2026-03-01T10:00:00.000Z"
    return {"type": kind, "uuid": uuid, "timestamp": at, "message": message} | fields


def user(text, **fields):
    return line("user", f"u-{text}", {"role": "user", "content": text}, **fields)


def reply(name, block="Done.", made=10, model="claude-sonnet-4-5", usage=None, **fields):
    counts = {"input_tokens": 10, "cache_read_input_tokens": 70, "cache_creation_input_tokens": 20}
    message = {
        "id": f"msg_{name:0>24}",
        "role": "assistant",
        "model": model,
        "content": [{"type": "text", "text": block} if isinstance(block, str) else block],
        "usage": counts | {"output_tokens": made} | (usage or {}),
    }
    return line("assistant", f"a-{name}-{block}", message, **fields)


def use(call, tool="Bash", **arguments):
    return {"type": "tool_use", "id": call, "name": tool, "input": arguments}


def result(call, failed=False, **fields):
    block = {"type": "tool_result", "tool_use_id": call, "content": "out", "is_error": failed}
    return line("user", f"r-{call}", {"role": "user", "content": [block]}, **fields)


def aside(agent, *lines):
    return [each | {"isSidechain": True, "agentId": agent} for each in lines]


def save(path, lines, session=None):
    about = {"sessionId": session or path.stem, "cwd": "/code/shop"}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(about | each) + "\n" for each in lines))
    return path


def lay_out(home):
    shop = home / "projects" / "-code-shop"
    final = {"agentId": "x", "usage": {"input_tokens": 100, "output_tokens": 50}}
    save(shop / "folder.jsonl", [
        {"type": "file-history-snapshot", "isSnapshotUpdate": False},
        user("<command-name>/clear</command-name>"), user("Mend the cart."),
        reply("f1", "Looking.", 1), reply("f1", use("t1"), 1), result("t1", failed=True),
        reply("f1", use("t2", "Task", subagent_type="Explore", prompt="Find it."), 30),
        {"type": "progress", "uuid": "p", "data": {"agentId": "x", "message": reply("x1")}},
        result("t2", toolUseResult=final), reply("f2"), reply("f2"),
    ])  # fmt: skip
    subs = shop / "folder" / "subagents"
    found = [user("Find it."), reply("x1", use("t3")), result("t3"), reply("x2", made=1)]
    save(subs / "agent-x.jsonl", aside("x", *found), "folder")
    save(subs / "workflows/w/agent-y.jsonl", aside("y", reply("f2"), reply("y1")), "folder")
    (subs / "workflows/w/agent-y.meta.json").write_text('{"agentType": "checker"}')

    save(shop / "flat.jsonl", [user("Hello."), reply("l1")])
    save(shop / "agent-1.jsonl", aside("1", user("Warmup"), reply("l2")), "flat")
    save(shop / "inline.jsonl", [
        user("Go."), reply("i1", use("t4", "Task", prompt="Help."), costUSD=0.25),
        user("Help.", isSidechain=True),
        reply("i2", isSidechain=True, parentUuid="u-Help.", costUSD=0.5), result("t4"),
    ])  # fmt: skip
    save(shop / "lost.jsonl", [user("Go."), reply("m1", use("t5", "Agent")), result("t5")])
    error = reply("e2", "API Error: 529 Overloaded", model="<synthetic>", isApiErrorMessage=True)
    save(shop / "outage.jsonl", [user("Go."), reply("e1"), user("More."), error])
    advice = {"type": "advisor_message", "model": "big", "input_tokens": 500, "output_tokens": 5}
    save(shop / "advised.jsonl", [user("Go."), reply("v1", usage={"iterations": [advice]})])
    streamed = [
        {"type": "system", "subtype": "init"},
        reply("s1", use("t6", "Agent")),
        reply("s2", parent_tool_use_id="t6"),
        result("t6"),
        {"type": "result", "total_cost_usd": 0.3},
    ]
    text = "\n".join(json.dumps(each | {"session_id": "streamed"}) for each in streamed)
    (shop / "output.jsonl").write_text(text + "\n")
    save(shop / "empty.jsonl", [{"type": "summary", "summary": "A cart", "leafUuid": "u"}])
    save(home / "history.jsonl", [{"display": "Mend the cart."}])
    save(home / "telemetry" / "failed.json", [{"event_type": "Internal", "event_data": {}}])
    save(home / "file-history" / "s" / "1@v1", [{"messages": [{"role": "user"}]}])


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    home = tmp_path_factory.mktemp("home") / ".claude"
    lay_out(home)
    with empty_store() as store:
        assert store.ingest(home).rejected == 0
        yield store


def of(store, session, query):
    run = "(select run_id from runs where (labels ->> 'session_id') = ?)"
    return store.sql(f"{query} where run_id = {run} order by all", [session]).rows()


def test_only_conversations_are_runs(store):
    query = "select labels ->> 'project', architecture, count(*) from runs group by all order by 3"
    assert store.sql(query).rows()[-1][:2] == ("/code/shop", "claude-sonnet-4-5 (claude-code)")
    assert store.sql("select count(*) from runs").item() == 7


@pytest.mark.parametrize(
    ("session", "figures"),
    [
        ("folder", ("ungraded", 5, 2, 1, 500, 110, 350)),
        ("flat", ("ungraded", 2, 0, 0, 200, 20, 140)),
        ("inline", ("ungraded", 2, 0, 0, 200, 20, 140)),
        ("streamed", ("ungraded", 2, 0, 0, 200, 20, 140)),
        ("lost", ("ungraded", 1, 0, 0, 100, 10, 70)),
        ("outage", ("incomplete", 1, 0, 0, 100, 10, 70)),
        ("advised", ("ungraded", 2, 0, 0, 600, 15, 70)),
    ],
)
def test_a_reply_on_several_lines_is_one_call(store, session, figures):
    query = """select outcome, llm_calls, tool_calls, tool_errors, input_tokens, output_tokens,
        cached_input_tokens from runs"""
    assert of(store, session, query) == [figures]


def test_sub_agents_have_their_kind_and_their_calls(store):
    agents = of(store, "folder", "select name, depth, llm_calls from agents")
    assert agents == [("Explore", 1, 2), ("checker", 1, 1), ("claude-code", 0, 2)]


def test_a_stated_cost_wins(store):
    assert of(store, "inline", "select cost_usd, delegations from runs") == [(0.75, 1)]


def test_a_missing_log_is_named(store):
    assert of(store, "lost", "select subject from warnings") == [
        ("the missing log of a sub-agent",)
    ]


@pytest.mark.slow
def test_logs_that_grow_are_counted_as_they_stand(load, tmp_path):
    lines = [user("Go."), reply("g1", "Half", 1)]
    log = save(tmp_path / "p" / "grows.jsonl", lines)
    store = load(tmp_path / "p")
    save(log, [*lines, reply("g1", "the rest", 80)])
    log.write_text(log.read_text() + '{"type": "assis')
    assert store.ingest(tmp_path / "p").rejected == 0
    assert store.sql(TOTALS).rows() == [(1, 100, 80)]

    for count in (1, 2):
        replies = [reply(f"w{n}") for n in range(count)]
        save(tmp_path / "p" / "agent-w.jsonl", aside("w", *replies), "grows")
        store.ingest(tmp_path / "p")
        assert store.sql(TOTALS).rows() == [(1 + count, 100 + 100 * count, 80 + 10 * count)]

    log.unlink()
    store.ingest(tmp_path / "p")
    assert store.sql(TOTALS).rows() == [(3, 300, 100)]


MARKS = {
    "session kept": lambda original: {"sessionId": original},
    "forked from": lambda original: {"forkedFrom": {"sessionId": original}},
    "no mark": lambda original: {},
}
# How a copy is marked, which log is ingested first, and whether that one is then deleted.
FORKS = list(product(MARKS, ["original", "fork"], [False, True]))


def save_family(folder, case, mark, *names):
    history = [user("Go."), reply(f"h{case}", use("t1")), result("t1"), reply(f"i{case}")]
    for name in names:
        marks = {} if name == "original" else MARKS[mark](f"original{case}")
        own = [] if name == "bare" else [user(f"On, {name}."), reply(f"{name}{case}")]
        lines = [each | marks | {"cwd": str(case)} for each in history]
        save(folder / f"{name}{case}.jsonl", lines + [each | {"cwd": str(case)} for each in own])


@pytest.fixture(scope="module")
def forked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forks")
    with empty_store() as store:
        for case, (mark, first, _) in enumerate(FORKS):
            save_family(folder, case, mark, first)
        store.ingest(folder)
        assert store.sql("select distinct llm_calls from runs").rows() == [(3,)]
        for case, (mark, first, is_deleted) in enumerate(FORKS):
            save_family(folder, case, mark, "original", "fork", "another")
            if is_deleted:
                (folder / f"{first}{case}.jsonl").unlink()
        store.ingest(folder)
        yield store


@pytest.mark.parametrize("case", range(len(FORKS)), ids=map(str, FORKS))
def test_copied_history_counts_once(forked, case):
    own = f"run_id in (select run_id from runs where (labels ->> 'project') = '{case}')"
    assert forked.sql(f"{TOTALS} where {own}").rows() == [(5, 500, 50)]
    assert forked.sql(f"select count(*) from tool_calls where {own}").item() == 1
    assert forked.sql(f"select count(*) from messages where text = 'Go.' and {own}").item() == 1


def test_history_stays_with_its_original_and_a_bare_copy_is_no_run(load, tmp_path):
    save_family(tmp_path / "p", "", "forked from", "original", "fork", "another", "bare")
    calls = load(tmp_path / "p").sql("select labels ->> 'session_id', llm_calls from runs")
    assert dict(calls.rows()) == {"original": 3, "fork": 1, "another": 1}


def test_the_total_that_a_conversation_states_is_kept(load, tmp_path):
    stated = {"type": "cost-state", "totalCostUSD": 0.5}
    save(tmp_path / "p" / "a.jsonl", [user("Go."), reply("a"), stated])
    save(tmp_path / "p" / "b.jsonl", [user("Go."), reply("b"), stated, reply("later")])
    query = "select payload ->> 'cost_usd' from events where event_type = 'totals'"
    assert load(tmp_path / "p").sql(query).rows() == [("0.5",)]
