"""Finding runs by what was said, through the command and the method."""

import json
import random

import pytest
from conversations import asks, calls_run, shop_messages, shop_run
from new_stores import empty_file
from traces import Trace, write_jsonl

import tracekit
from tracekit.errors import TracekitError

AWKWARD = 'Zoë said "hold it"\nin C:\\new/dir <😀>'


def delegating():
    trace = Trace("team")
    boss = trace.agent("boss")
    trace.report_back(trace.worker(boss, "scout", "Weigh the crate."), "The crate is heavy.")
    trace.tool(boss, "lift", {}, "The winch jammed.", error=True)
    trace.add(
        "side_tool_call", trace.root, party="user", tool_name="reboot", arguments={"os": "q9"}
    )
    trace.finish(boss, "It stays ashore.")
    return trace


def never_called():
    messages = [*shop_messages()[:2], {"role": "assistant", "content": None}]
    messages[1] = {"role": "user", "content": "Hello."}
    messages[2]["tool_calls"] = [asks("wipe_disk", "c9", drive="Ödön")]
    return shop_run("unmade", False, messages, task="other")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("search")
    layers = [AWKWARD]
    for _ in range(3):
        layers.append(json.dumps({"said": layers[-1]}))
    traces = [
        shop_run("polite", True, task="10"),
        shop_run("rude", False, shop_messages("B-2", "I want 100% of my_money (now)!"), task="2"),
        shop_run("plain", False, shop_messages("B-3", "I want 1000 of my money now"), task="2"),
        calls_run("passed", ("send", {"body": layers[1]})),
        *(calls_run(f"layers-{n}", ("read", {}, text)) for n, text in enumerate(layers)),
        calls_run("cut", ("read", {}, '{"a": "caf\\u00e9 \\ud83d')),
        calls_run("long", ("read", {}, "category " + "x" * 5000 + " a cat sat " + "y" * 5000)),
        calls_run("steering", ("read", {}, "\x1b[2J[bold]wiped")),
        delegating(),
        never_called(),
    ]
    events = write_jsonl(folder / "t.jsonl", [event for trace in traces for event in trace])
    assert not empty_file(folder / "s.duckdb").ingest(events).rejected
    return folder / "s.duckdb"


@pytest.fixture
def store(path):
    return tracekit.open(path)


def found(store, text, *columns, **options):
    return store.search(text, **options).select("run_id", *columns).rows()


@pytest.mark.parametrize(
    ("text", "hits"),
    [
        ("GOODBYE", [("polite", "user", "text")]),
        ("a-1", [("polite", "user", "text"), ("polite", "assistant", "arguments")]),
        ("winch", [("team", "tool", "text")]),
        ("ödön", [("unmade", "assistant", "arguments")]),
        ("wipe_disk", [("unmade", "assistant", "arguments")]),
        ("q9", [("team", "user", "arguments")]),
        ("café", [("cut", "tool", "text")]),
        ("arguments", []),
    ],
)
def test_each_place_is_found_once(store, text, hits):
    assert found(store, text, "role", "part") == hits


def test_what_agents_tell_each_other_is_found_once(store):
    assert found(store, "crate", "snippet") == [
        ("team", "Weigh the crate."),
        ("team", "The crate is heavy."),
    ]


def test_the_final_answer_is_found_once(store):
    assert found(store, "ashore", "snippet") == [("team", "It stays ashore.")]


@pytest.mark.parametrize("text", ["100%", "my_money", "(now)!", "% of my_"])
def test_signs_are_plain_text(store, text):
    assert found(store, text, "match") == [("rude", text)]


@pytest.mark.slow
def test_any_stretch_of_a_text_is_found_under_any_layers_of_json(store):
    chance = random.Random(0)
    stretches = [AWKWARD[chance.randrange(12) : chance.randrange(16, 40)] for _ in range(4)]
    for text in ["ZOË", '"hold it"', 'it" in', "C:\\new", "<😀>", AWKWARD, *stretches]:
        runs = {run_id for (run_id,) in found(store, text)}
        assert runs == {"passed", *(f"layers-{n}" for n in range(4))}, text


def test_roles_where_and_limit_narrow_and_tasks_come_in_natural_order(store):
    shops = [("plain",), ("rude",), ("polite",)]
    assert found(store, "order", role="USER") == found(store, "left", role="reasoning") == shops
    assert found(store, "order", role="arguments", limit=2) == shops[:2]
    assert found(store, "order", "part", role="assistant", where="outcome = 'pass'") == [
        ("polite", "arguments"),
        ("polite", "reasoning"),
    ]
    assert found(store, "goodbye", role="system") == []


def test_a_regular_expression_is_quoted_where_it_matched(store):
    assert found(store, r"b-\d", "match", regex=True, role="user") == [
        ("plain", "B-3"),
        ("rude", "B-2"),
    ]
    ((_, snippet),) = found(store, r"\bcat\b", "snippet", regex=True)
    assert snippet == f"…{'x' * 57} a cat sat {'y' * 95}…"
    assert len(found(store, r"zoë \w+ .hold", regex=True)) == 5
    assert found(store, "^rule 39", regex=True, where="task = '10'") == [("polite",)]


def test_a_hit_names_its_place(store):
    assert found(store, "A-1", "seq", "tool_name", "link") == [
        ("polite", 2, None, "/run?id=polite&turn=2&mark=A-1"),
        ("polite", 4, "get_order", "/run?id=polite&turn=4&mark=A-1"),
    ]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (" ", {}, "nothing to search for"),
        ("x" * 1001, {}, "at most 1,000 characters"),
        ("x", {"role": "robot"}, "no role 'robot'. Choose one of system, user"),
        ("x", {"where": "colour = 1"}, "no column or label 'colour'"),
        ("x", {"limit": 0}, "1 or more"),
        ("a(", {"regex": True}, r"not valid: missing \)"),
        ("(?<=a)b", {"regex": True}, "Look-ahead, look-behind"),
        ("a*", {"regex": True}, "matches empty text"),
    ],
)
def test_a_bad_search_says_why(store, text, options, message):
    with pytest.raises(TracekitError, match=message):
        store.search(text, **options)


@pytest.mark.parametrize("text", ["' or 1=1 --", "\0", "\ud83d!", "é" * 1000, "\\" * 1000])
def test_odd_text_is_only_text(store, text):
    assert found(store, text) == []


def test_the_command_prints_runs_and_says_what_it_left_out(cli, path):
    printed = " ".join(cli("search", "order", "--limit", 2, "--db", path).stdout.split())
    assert printed.startswith(
        "plain fail solo · task 2 user Where is order B-3? arguments get_order"
    )
    assert "10 hits in 3 runs. These are the first 2" in printed
    rows = json.loads(cli("search", "-E", "b-[23]", "--format", "json", "--db", path).stdout)
    assert [row["run_id"] for row in rows] == ["plain", "plain", "rude", "rude"]
    assert "\\x1b[2J[bold]wiped" in cli("search", "wiped", "--db", path).stdout
    assert cli("search", "zebra", "--db", path).stdout == "No run has this text.\n"
    assert "no role" in cli("search", "x", "--role", "robot", "--db", path, status=2).stderr


@pytest.mark.slow
def test_an_export_and_a_store_in_memory_are_searched_too(store, load, tmp_path):
    store.export(tmp_path / "out")
    assert found(tracekit.open(tmp_path / "out"), "goodbye") == [("polite",)]
    memory = load(shop_run("r1", True))
    assert [found(memory, text) for text in ("goodbye", "zebra")] == [[("r1",)], []]


def test_tau_bench_agrees_with_a_plain_reading_of_its_file(corpus, from_corpus):
    file = corpus / "tau-bench/gpt-4o-airline.json"
    expected = [
        (str(run["task_id"]), run["trial"])
        for run in json.loads(file.read_text())
        for message in run["traj"]
        if message["role"] == "user" and "gift card" in message["content"].lower()
    ]
    hits = from_corpus("tau-bench").search("Gift Card", "user").select("task", "trial").rows()
    assert sorted(hits) == sorted(expected) != []
