"""Replay of a user's program, with a scripted model on loopback behind it."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from new_stores import empty_file
from processes import finish, start, wait_until
from providers import KEY, Provider, Raw, Say
from traces import Trace, rows

from tracekit import TracekitError

APP = [sys.executable, str(Path(__file__).with_name("booking_app.py"))]


def clerk(request, nights_in_rome=1):
    said = request["messages"]
    city = said[1]["content"].split()[-1].rstrip(".")
    if len(said) == 2:
        return Say(calls=[(f"{city}-1", "hold_room", {"city": city})])
    if len(said) == 4:
        hold, nights = json.loads(said[3]["content"])["hold"], nights_in_rome
        booking = {"hold": hold, "nights": nights if city == "Rome" else 2}
        return Say(calls=[(f"{city}-2", "book_room", booking)])
    return Say(f"{city} is booked.")


@pytest.fixture(scope="module")
def trips(tmp_path_factory):
    """A run that failed by booking one night in Rome, at its fifth call, and one that passed."""
    folder = tmp_path_factory.mktemp("trips")
    for nights in (1, 2):
        with Provider(lambda request, nights=nights: clerk(request, nights)) as provider:
            env = {"OPENAI_BASE_URL": provider.url, "OPENAI_API_KEY": KEY, "no_proxy": "127.0.0.1"}
            subprocess.run(APP, cwd=folder, env=os.environ | env, capture_output=True)
    store = empty_file(folder / "store.duckdb")
    store.ingest(folder / "traces")
    runs = dict(rows(store, "select outcome, run_id from runs"))
    query = f"select event_id from tool_calls where run_id = '{runs['fail']}' order by seq"
    events = [event for (event,) in rows(store, query)]
    query = (
        f"select arguments ->> 'hold' from tool_calls where run_id = '{runs['fail']}' and seq = 4"
    )
    booking = {"hold": rows(store, query)[0][0], "nights": 2}
    repair = {"tool_calls": [{"name": "book_room", "arguments": booking}]}
    return SimpleNamespace(
        store=store, db=folder / "store.duckdb", runs=runs, events=events, repair=repair
    )


@pytest.fixture
def model(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with Provider(clerk) as provider:
        yield provider


@pytest.fixture
def replay(trips, model):
    def replay(*flags, **options):
        options = {"at": trips.events[3], "reply": trips.repair, "trials": 1} | options
        return trips.store.replay(trips.runs["fail"], [*APP, *flags], base_url=model.url, **options)

    return replay


def counts(frame):
    return frame.select("passed", "failed", "incomplete").rows()


@pytest.mark.parametrize("flags", [[], ["parallel"], ["reversed"], ["stream"]], ids=str)
def test_calls_match_in_any_order_with_new_ids_and_times(replay, model, flags):
    frame = replay(*flags)

    assert counts(frame) == [(0, 1, 0), (1, 0, 0)]
    last_calls = [request["messages"][1]["content"] for request in model.requests]
    assert last_calls == ["Book two nights in Rome."] * 2
    assert not Path("traces").exists()


def test_the_command_warns_first_reads_a_reply_file_and_keeps_the_key_from_the_program(
    trips, model, cli
):
    Path("reply.json").write_text(json.dumps(trips.repair), encoding="utf-8-sig")
    flags = ["--at", trips.events[3], "--reply-file", "reply.json", "--keep", "kept", "--trials", 1]
    result = cli(
        "replay", trips.runs["fail"], *flags, "--base-url", model.url, "--db", trips.db, "--", *APP
    )

    assert result.stderr.index("tools really run again") < result.stderr.index("control 1/1: fail")
    assert result.stdout.endswith(
        "Inconclusive: after editing the reply, 1 of 1 run passed, against 0 of 1 without "
        "(p = 1.000); these are too few trials to show any difference.\n"
    )
    assert Path("kept/control-1/output.txt").read_text() == "The key is tracekit-replay\n"
    assert len(list(Path("kept").glob("*/*.jsonl"))) == 2
    assert model.requests[0]["authorization"] == f"Bearer {KEY}"
    assert "tools really run again" in " ".join(cli("replay", "--help").stdout.split())


def test_a_programs_own_key_goes_on_as_it_came(replay, model):
    replay("own-key")

    assert {request["authorization"] for request in model.requests} == {"Bearer sk-own-0123456789"}


@pytest.mark.parametrize("flags", [["dearer"], ["dearer", "reversed"]], ids=str)
def test_parting_before_the_chosen_call_is_neither_pass_nor_fail(replay, trips, flags):
    notes = rows(trips.store, "select count(*) from notes")

    frame = replay(*flags)

    assert counts(frame) == [(0, 0, 1), (0, 0, 1)]
    assert frame["p_value"].to_list() == [None, None]
    problem = frame["problem"][0]
    assert "at call 2 (Oslo" in problem
    assert problem.index('"price": 90') < problem.index('"price": 95')
    assert rows(trips.store, "select count(*) from notes") == notes


def test_ignore_lets_other_text_differ(replay):
    assert counts(replay("dearer", ignore=r'"price": \d+')) == [(0, 1, 0), (1, 0, 0)]


@pytest.mark.parametrize(
    ("answer", "flags", "problem"),
    [
        (Raw(401, {"error": f"Bad key {KEY}"}), [], "401 (is its key in OPENAI_API_KEY?)"),
        (Raw(200, {"error": {"message": KEY}}), [], "sent no answer"),
        (Raw(200, [{"choices": [{"delta": {"content": "Ro"}}]}]), ["stream"], "broke off"),
        (Raw(200, [{"error": {"message": f"Busy {KEY}"}}]), ["stream"], "Busy [redacted]"),
    ],
)
def test_an_upstream_failure_makes_a_trial_incomplete(replay, model, answer, flags, problem):
    model.script = lambda _: answer

    frame = replay(*flags)

    assert counts(frame) == [(0, 0, 1), (0, 0, 1)]
    assert problem in frame["problem"][0]
    assert KEY not in str(frame.rows())


def test_neither_a_redirect_nor_a_proxy_takes_a_call_elsewhere(replay, model, monkeypatch):
    with Provider(clerk) as other:
        monkeypatch.setenv("http_proxy", other.origin)
        model.script = lambda _: Raw(307, {}, {"Location": f"{other.url}/chat/completions"})
        frame = replay()

    assert (len(model.requests), other.requests) == (2, [])
    assert "answered 307" in frame["problem"][0]


def test_the_endpoint_serves_only_those_who_know_its_secret(trips, model):
    program = """
import os, urllib.error, urllib.request
try:
    urllib.request.urlopen("/".join(os.environ["OPENAI_BASE_URL"].split("/")[:3]) + "/v1/embeddings", b"{}")
except urllib.error.HTTPError as error:
    print("refused with", error.code)"""  # noqa: E501
    frame = trips.store.replay(
        trips.runs["fail"],
        [sys.executable, "-c", program],
        at=trips.events[3],
        reply="No.",
        trials=1,
        base_url=model.url,
    )

    assert model.requests == []
    assert "without making call 1" in frame["problem"][0]
    assert "never called OPENAI_BASE_URL" in frame["problem"][0]
    assert "refused with 404" in frame["problem"][0]


def test_live_calls_draw_on_the_pool_and_stop_when_it_is_spent(replay, model):
    spent = {"prompt_tokens": 900, "completion_tokens": 100}
    message = {"role": "assistant", "content": "Booked."}
    model.script = lambda _: Raw(200, {"choices": [{"message": message}], "usage": spent})

    frame = replay(trials=3, pool=2900)

    assert counts(frame) == [(0, 1, 2), (1, 0, 2)]
    assert (len(model.requests), frame["live_tokens"].sum()) == (2, 2000)
    assert "--pool is spent" in frame["problem"][0]
    assert frame["conclusion"][0].endswith("4 incomplete trials not counted.")


def are_gone(pids):
    def is_gone(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, pids))


def test_a_time_out_makes_a_trial_incomplete(replay):
    frame = replay("hang", timeout=0.3)

    assert counts(frame) == [(0, 0, 1), (0, 0, 1)]
    assert "timed out after 0.3 s" in frame["problem"][0]


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_process_behind(trips, model, number):
    process = start("replay", trips.runs["fail"], "--check", "--db", trips.db, "--", *APP, "hang")
    wait_until(lambda: Path("pids.json").exists() or process.poll() is not None)
    pids = json.loads(Path("pids.json").read_text())

    process.send_signal(number)
    status, printed = finish(process)

    assert (status, "Traceback" in printed) == (130, False)
    wait_until(lambda: are_gone(pids))


@pytest.mark.parametrize(
    ("outcome", "flags", "matched", "problem"),
    [
        ("pass", ["parallel"], 6, None),
        ("fail", [], 6, None),
        ("pass", ["dearer"], 1, '"price": 95'),
        ("pass", ["forgetful"], 1, "left out the system prompt “You book rooms.”"),
        ("pass", ["alone"], 3, "ended without making call 4"),
        ("pass", ["ungrateful"], 6, "the recorded run passed and this one failed"),
    ],
)
def test_check_fails_at_the_first_request_that_differs(
    trips, cli, outcome, flags, matched, problem
):
    options = ["--check", "--db", trips.db, "--format", "json"]
    result = cli("replay", trips.runs[outcome], *options, "--", *APP, *flags, status=bool(problem))

    (row,) = json.loads(result.stdout)
    assert (row["calls"], row["passed"]) == (6, not problem)
    assert row["matched"] == matched
    assert problem is None or problem in row["problem"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"at": None, "reply": None}, r"(?s)no place to branch at.*--at EVENT.*hold_room"),
        ({"reply": None}, "no repair. Say what the model should have replied with --reply"),
        ({"at": "nowhere"}, "is no event of this run"),
        ({"at": "e"}, "matches several events"),
        ({"reply": '{"tool_calls": [{"name": "x",}]}'}, "not valid JSON"),
        ({"reply": '{"tool_calls": [{"arguments": {}}]}'}, "Write a reply with tool calls as"),
        ({"ignore": "("}, "not a regular expression"),
        ({"base_url": None}, "Name its server with --base-url"),
        ({"base_url": "127.0.0.1:1"}, "must look like"),
        ({"check": True}, "Drop --at"),
        ({"trials": 0}, "--trials must be"),
        ({"command": []}, "Give the command"),
        ({"command": ["./no-such-program"]}, "Cannot run"),
    ],
)
def test_mistakes_say_what_to_pass(trips, model, options, message):
    sound = {"command": APP, "at": trips.events[3], "reply": "No.", "base_url": model.url}
    with pytest.raises(TracekitError, match=message):
        trips.store.replay(trips.runs["fail"], **sound | options)


def test_a_plain_chat_transcript_is_enough(load, model, tmp_path):
    def turn(number, name, arguments, result):
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"id": f"c{number}", "type": "function", "function": function}
        return [
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": f"c{number}", "content": json.dumps(result)},
        ]

    hold = "0b9c7e52-3f1a-4c55-9d0e-6a1b2c3d4e5f"
    said = [
        {"role": "system", "content": "You book rooms."},
        {"role": "user", "content": "Book two nights in Oslo."},
        *turn(1, "hold_room", {"city": "Oslo"}, {"price": 90.0, "hold": hold, "at": "2020-02-02"}),
        *turn(2, "book_room", {"hold": hold, "nights": 2}, {"booked": True}),
        {"role": "assistant", "content": "Booked."},
    ]
    (tmp_path / "chat.json").write_text(json.dumps({"messages": said}))
    store = load(tmp_path / "chat.json")

    checks = [
        store.replay(str(tmp_path / "chat.json"), [*APP, "alone", *flags], check=True)
        for flags in ([], ["dearer"])
    ]

    assert [check.select("matched", "passed").row(0) for check in checks] == [(3, True), (1, False)]


def test_a_run_with_no_recorded_content_is_refused(load):
    trace = Trace("r1")
    call = trace.add("llm_call", trace.agent("clerk"), model="m")
    trace.add("llm_response", call, usage={"input": 5, "output": 5})

    with pytest.raises(
        TracekitError, match="no recorded content for the model's prompts or replies"
    ):
        load(trace).replay("r1", APP, check=True)
