"""`show`: a run's conversation, whole and in order, with its cause where it happened."""

import json
import re
import shlex

import pytest
from browsing import relay
from conversations import POLICY, shop_messages, shop_run
from new_stores import empty_file
from traces import ROOT, SAMPLES, Trace, rows, write_jsonl

from tracekit._analysis.show.values import parse
from tracekit._rendering.terminal.show import value_lines


def side_by_side():
    """Two workers whose steps interleave, and a third below one of them."""
    trace = Trace("crew", "Plan a trip.")
    boss = trace.agent("boss")
    flights, hotels = trace.worker(boss, "flights", "Fly."), trace.worker(boss, "hotels", "Stay.")
    trace.tool(flights, "search_flights")
    trace.tool(hotels, "search_hotels")
    trace.report_back(trace.worker(flights, "fares", "Price it."), "It costs 90.")
    trace.tool(flights, "book_flight")
    trace.report_back(hotels, "A room is free.")
    trace.report_back(flights, "A seat is booked.")
    trace.finish(boss, "All set.")
    return trace


def troubled():
    trace = Trace("troubled", limits={"pool_tokens": 10})
    first = trace.agent("first")
    trace.llm(first, error="overloaded")
    call = trace.add("llm_call", first, model="m", messages=[])
    trace.add("llm_response", call, text="Trying.", tool_calls=[{"id": "c9", "name": "never_run"}])
    trace.tool(first, "pay", {"sum": 5}, "card declined", error=True)
    trace.add("budget_settle", trace.add("budget_reserve", first, tokens=5), tokens=50)
    trace.finish(first, None)
    passed_on = {"from_agent": "first", "to_agent": "second", "handoff_message": "You try."}
    second = trace.agent(parent=trace.add("peer_handoff", trace.root, **passed_on))
    trace.add("kill", second, by="watcher", reason="looping")
    return trace


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("show")
    chat = {"messages": shop_messages(), "reward": 0, "task_id": 7}
    traces = [shop_run("shop", False), relay("lost", False), side_by_side(), troubled()]
    paths = [
        write_jsonl(folder / "events.jsonl", [event for trace in traces for event in trace]),
        write_jsonl(folder / "chat.jsonl", [chat]),
    ]
    store = empty_file(folder / "store.duckdb")
    store.ingest(paths)
    store.path = folder / "store.duckdb"
    return store


def turns(store, run, *columns):
    return store.show(run).select(columns).rows()


@pytest.mark.parametrize("run", ["shop", "chat.jsonl"])
def test_a_conversation_reads_the_same_in_any_format(store, run):
    shown = store.show(run)
    assert shown["kind"].to_list() == [
        *("system", "user", "assistant", "tool", "tool", "assistant", "user", "verdict")
    ]
    assert shown["seq"].to_list() == [1, 2, 3, 4, 5, 6, 7, None]
    said = [message["content"] for message in shop_messages()]
    assert shown["text"].to_list()[:7] == said
    assert shown["tool_name"].drop_nulls().to_list() == ["get_order", "list_stock"]
    assert json.loads(shown["arguments"][3]) == {"id": "A-1"}
    assert shown["reasoning"][5] == "The order has left."


def test_sub_agents_that_interleave_are_each_kept_together(store):
    shown = turns(store, "crew", "depth", "kind", "speaker", "tool_name", "text")
    assert [(depth, name) for depth, kind, name, *_ in shown if kind == "agent"] == [
        *((0, "flights"), (1, "fares"), (0, "hotels"))
    ]
    assert [(depth, tool) for depth, kind, _, tool, text in shown if text == "ok"] == [
        *((1, "search_flights"), (1, "book_flight"), (1, "search_hotels"))
    ]
    assert [row for row in turns(store, "crew", "speaker", "to_agent", "text") if row[1]] == [
        ("boss", "flights", "Fly."),
        ("flights", "fares", "Price it."),
        ("fares", "flights", "It costs 90."),
        ("flights", "boss", "A seat is booked."),
        ("boss", "hotels", "Stay."),
        ("hotels", "boss", "A room is free."),
    ]


def test_errors_stops_hand_offs_and_calls_that_never_ran_have_their_place(store):
    shown = store.show("troubled").to_dicts()[1:-1]
    assert [(row["kind"], row["tool_name"], row["text"], row["failed"]) for row in shown] == [
        ("error", None, "APIError: overloaded", True),
        ("assistant", None, "Trying.", False),
        ("tool", "never_run", None, False),
        ("tool", "pay", "card declined", True),
        ("handoff", None, "You try.", False),
        ("stop", None, "watcher: looping", True),
    ]
    # The settlement that overdrew the pool is no turn, so it is marked at the one before it.
    assert any(text.startswith("pool_overdrawn: ") for text in shown[3]["findings"])


def test_the_cause_is_marked_at_the_hand_off_that_dropped_the_fact(store, cli):
    marked = [row for row in turns(store, "lost", "text", "findings") if row[1]]
    assert [(text, found[0].split(":")[0]) for text, found in marked] == [
        ("The parcel is red.", "lost_fact")
    ]
    printed = cli("show", "lost", "--db", store.path).stdout
    assert re.search(
        r"oversized: true\n│   ! Evidence for lost fact oversized .*\n│ ?\n"
        r"│ scout → boss .*\n│   The parcel is red.\n"
        r"│   ! Cause: lost fact oversized .event e10.\n",
        printed,
    )
    assert printed.count("The parcel is red.") == 1


def test_the_terminal_folds_long_results_and_says_so(store, cli):
    folded, full = (
        cli("show", "shop", "--db", store.path, *more).stdout for more in ([], ["--full"])
    )
    assert "sku: S-59" in full
    assert "sku: S-59" not in folded
    assert re.search(r"… [\d,]+ more characters; --full shows them", folded)
    assert "--full" not in full
    for printed in (folded, full):
        assert all(line in printed for line in POLICY.splitlines())
        assert "  → state:\n      shipped: true" in printed
        assert "Verdict: fail\n  judge: fail\n    Reason: It was rude.\n" in printed
        assert "{" not in printed


@pytest.mark.parametrize(
    ("result", "shown"),
    [
        ("{'paid': True, 'sum': 1.5}", "paid: true sum: 1.5"),
        (
            '{"sum": 1.10}\n{"sum": 2}\nHint: ask for more.',
            "- sum: 1.10 - sum: 2 - Hint: ask for more.",
        ),
        ('{"cut": "off', '{"cut": "off'),
        ("[1 of 2]", "[1 of 2]"),
        ("\x1b[31mred\x1b[0m\r\nline", "red line"),
        ("[" * 5000 + "]" * 5000, "[" * 5000 + "]" * 5000),
    ],
    ids=lambda text: repr(text[:12]),
)
def test_a_result_is_read_as_far_as_it_can_be(result, shown):
    assert " ".join(" ".join(value_lines(parse(result))).split()) == shown


def test_the_formats_give_the_rows_of_the_api(store, cli):
    printed = cli("show", "troubled", "--db", store.path, "--format", "json").stdout
    assert json.loads(printed) == store.show("troubled").to_dicts()


@pytest.mark.slow
def test_trace_text_cannot_steer_the_terminal(cli, tmp_path):
    hostile = "\x1b]0;title\x07\x9b\u202e"
    messages = shop_messages(hostile, hostile)
    messages[3]["content"] = json.dumps({hostile: [hostile, {"a": hostile}]})
    write_jsonl(tmp_path / "t.jsonl", shop_run("a", False, messages) + shop_run("b", True))
    cli("ingest", "t.jsonl")
    cli("note", "a", hostile, "--tag", hostile)
    for command in (["show", "a"], ["diff", "a", "b"], ["note", "a"]):
        printed = cli(*command).stdout
        assert "title" in printed
        assert not re.search("[\x1b\x07\x9b\u202e]", printed)


@pytest.mark.slow
def test_the_manuals_examples_are_real(cli):
    page = (ROOT / "docs" / "reading.md").read_text(encoding="utf-8")
    cli("ingest", *SAMPLES.glob("supervisor_worker-task_02-*.jsonl"))
    examples = re.findall(r"^\$ tracekit (.*?)^```", page, re.DOTALL | re.MULTILINE)
    commands = re.findall(r"^tracekit (.*)", page, re.MULTILINE)
    assert (len(examples), len(commands)) == (3, 5)
    for command, *shown in map(str.splitlines, examples + commands):
        assert set(shown) - {"…"} <= set(cli(*shlex.split(command)).stdout.splitlines())


def test_every_message_of_real_runs_is_shown_once(corpus, load):
    folders = (
        *("agent-arena", "otlp/langgraph", "otlp/smolagents", "otlp/openai-agents-handoffs"),
        *("harnesses/inspect/tools-errors-zstd", "harnesses/mini-swe-agent/v2-tool-calls"),
        "harnesses/atif/job-with-sub-agents",
    )
    store = load(*(corpus / folder for folder in folders))
    query = """select min(run_id) from runs
        group by framework, architecture, outcome, delegations"""
    for (run_id,) in rows(store, query):
        shown = store.show(run_id)
        said = dict(store.sql("select seq, text from messages where run_id = ?", [run_id]).rows())
        assert sorted(shown["seq"].drop_nulls()) == sorted(said)
        texts = dict(shown.select("seq", "text").rows())
        assert all(texts[seq] == text for seq, text in said.items() if text)
