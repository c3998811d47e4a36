"""What a later reading does to a stored run, case by case. All cases share three ingests."""

import json
import os
import shutil

import inspect_logs
import pytest
import swe_logs
from new_stores import empty_store
from traces import rows, write_jsonl

from tracekit._sql import scalar
from tracekit.formats._builder.entries import Entry

PAST = 1_700_000_000


def line(session, number, role, content, **message):
    at = f"2026-03-01T10:{number // 60:02}:{number % 60:02}.000Z"
    said = {"role": role, "content": content} | message
    about = {"sessionId": session, "uuid": f"{session}-{number}", "timestamp": at, "cwd": session}
    return {"type": role, "message": said} | about


def turn(session, number, **fields):
    usage = {"input_tokens": 100 + number, "output_tokens": 10}
    reply = {"id": f"msg_{session:_>24}{number}", "model": "claude-sonnet-4-5", "usage": usage}
    return [
        line(session, 2 * number, "user", f"Step {number}.") | fields,
        line(session, 2 * number + 1, "assistant", "Done.", **reply) | fields,
    ]


def inspect_log(path, task, value, *, scored_at=None, written=None, **sample):
    events = inspect_logs.sample(1)["events"]
    events += [{"event": "score", "timestamp": scored_at}] * bool(scored_at)
    own = inspect_logs.sample(1, value, **{"events": events} | sample)
    inspect_logs.write_json(path, inspect_logs.header(task), [own])
    if written:
        os.utime(path, (written, written))


def attempt(*times):
    said = [inspect_logs.user("When?")]
    calls = (
        inspect_logs.model(said, inspect_logs.reply(f"At {at}."), timestamp=f"2026-03-01T{at}:00Z")
        for at in times
    )
    return inspect_logs.span("solver", "generate", *calls)


def first_ingest(root):
    warm_up = turn("grows", 1, isSidechain=True, agentId="w")
    write_jsonl(root / "p" / "grows" / "subagents" / "agent-w.jsonl", warm_up)
    write_jsonl(root / "p" / "grows.jsonl", turn("grows", 0))
    copied = [each | {"sessionId": "a-fork"} for each in turn("original", 0)]
    began = line("a-fork", 50, "queue-operation", "")
    write_jsonl(root / "p" / "a-fork.jsonl", [began, *copied, *turn("a-fork", 30)])
    # Nothing in this one says that it is a fork, and its name sorts first.
    copied = [each | {"sessionId": "an-echo"} for each in turn("voice", 0)]
    write_jsonl(root / "p" / "an-echo.jsonl", [*copied, *turn("an-echo", 30)])
    write_jsonl(root / "p" / "voice.jsonl", turn("voice", 0))
    stopped = line("stops", 2, "user", "[Request interrupted by user]")
    write_jsonl(root / "p" / "stops.jsonl", [*turn("stops", 0), stopped])

    inspect_log(root / "seen.json", "seen", "I")
    inspect_log(root / "dated.json", "dated", "C", scored_at="2026-03-02T09:00:00Z")
    inspect_log(root / "aged.json", "aged", "C")
    inspect_log(root / "retry.json", "retry", "I", events=attempt("09:00", "09:01", "09:02"))
    for name in ("lost__1", "regraded__1", "unjudged__1"):
        swe_logs.trial(root / "job", name, {"reward": 0})


def second_ingest(root):
    write_jsonl(root / "p" / "grows.jsonl", [*turn("grows", 0), *turn("grows", 2)])
    write_jsonl(root / "p" / "original.jsonl", turn("original", 0))
    (root / "p" / "a-fork.jsonl").unlink()
    with (root / "p" / "stops.jsonl").open("a") as log:
        log.writelines(json.dumps(each) + "\n" for each in turn("stops", 5))

    inspect_log(root / "seen.json", "seen", "C")
    inspect_log(root / "again.json", "retry", "C", events=attempt("10:00", "10:01"))
    swe_logs.trial(root / "job", "regraded__1", {"reward": 1})
    for name in ("lost__1", "regraded__1"):
        shutil.rmtree(root / "job" / name / "agent")
    (root / "job" / "unjudged__1" / "result.json").unlink()


def third_ingest(root):
    shutil.rmtree(root / "p" / "grows")
    write_jsonl(root / "p" / "grows.jsonl", turn("grows", 3))
    inspect_log(root / "old" / "seen.json", "seen", "I")
    inspect_log(root / "old" / "dated.json", "dated", "I", scored_at="2026-03-01T09:00:00Z")
    inspect_log(root / "old" / "aged.json", "aged", "I", written=PAST)
    inspect_log(root / "old" / "retry.json", "retry", "I", events=attempt("09:00", "09:01"))


RUN = "(select run_id from runs where coalesce(labels ->> 'session_id', task) = '{}')"
FIRST_EVENT = "select run_id, min(event_id) from events where run_id = {} and event_type = '{}'"
NOTED = """select labels ->> 'session_id', event_type, coalesce(payload ->> 'worker', ''), text
    from notes join events using (run_id, event_id) join runs using (run_id) order by all"""


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    root = tmp_path_factory.mktemp("logs")
    with empty_store() as store:
        for step in (first_ingest, second_ingest, third_ingest):
            step(root)
            assert store.ingest(root).rejected == 0
            if step is first_ingest:
                for session, event_type in (("grows", "worker_finish"), ("a-fork", "llm_response")):
                    query = FIRST_EVENT.format(RUN.format(session), event_type)
                    ((run_id, event_id),) = rows(store, f"{query} group by run_id")
                    store.note(run_id, f"On {session}.", event=event_id)
        yield store


@pytest.mark.parametrize(
    ("run", "outcome", "calls"),
    [
        ("grows", "ungraded", 4),
        ("original", "ungraded", 1),
        ("a-fork", "ungraded", 1),
        ("voice", "ungraded", 1),
        ("an-echo", "ungraded", 1),
        ("seen/1", "pass", 1),
        ("dated/1", "pass", 1),
        ("aged/1", "pass", 1),
        ("retry/1", "pass", 2),
        ("lost", "fail", 1),
        ("regraded", "pass", 1),
        ("unjudged", "fail", 1),
    ],
)
def test_a_run_has_all_its_calls_and_its_newest_verdict(store, run, outcome, calls):
    query = f"select outcome, llm_calls from runs where run_id = {RUN.format(run)}"
    assert rows(store, query) == [(outcome, calls)]


def test_nothing_is_called_missing_that_is_stored(store):
    assert rows(store, "select subject from warnings where kind = 'unread_part'") == []


def test_notes_stay_on_their_events(store):
    assert rows(store, NOTED) == [
        ("grows", "worker_finish", "sub-agent", "On grows."),
        ("original", "llm_response", "", "On a-fork."),
    ]


def test_a_conversation_says_each_thing_once_and_keeps_its_first_prompt(store):
    query = "select text from messages where role = 'user' and run_id = {} order by seq"
    said = [text for (text,) in rows(store, query.format(RUN.format("grows")))]
    assert sorted(said) == ["Step 0.", "Step 1.", "Step 2.", "Step 3."]
    query = "select prompt from runs where run_id = {}"
    assert rows(store, query.format(RUN.format("grows"))) == [("Step 0.",)]
    assert rows(store, query.format(RUN.format("a-fork"))) == [("Step 30.",)]
    query = "select count(*) from events where event_type = 'incident' and run_id = {}"
    assert rows(store, query.format(RUN.format("stops"))) == [(1,)]


@pytest.mark.slow
def test_a_run_that_an_earlier_release_stored_grows_and_keeps_its_notes(monkeypatch, tmp_path):
    """Those releases kept no source's ids, and gave every event a number."""
    worker = tmp_path / "old" / "subagents" / "agent-w.jsonl"
    write_jsonl(worker, turn("old", 1, isSidechain=True, agentId="w"))
    write_jsonl(tmp_path / "old.jsonl", turn("old", 0))
    events = "select event_id, event_type, payload ->> '$.usage.input' from events"
    with empty_store() as store:
        with monkeypatch.context() as patch:
            patch.setattr(Entry, "source_id", property(lambda _: None, lambda _, value: None))
            store.ingest(tmp_path)
        before = rows(store, events)
        store.note("old.jsonl", "On the end.", event="4")
        assert ("4", "agent_finish", None) in before
        worker.unlink()
        write_jsonl(tmp_path / "old.jsonl", [*turn("old", 0), *turn("old", 2)])
        store.ingest(tmp_path)
        assert set(before) < set(rows(store, events))
        assert rows(store, "select llm_calls, input_tokens from runs") == [(3, 303)]
        assert rows(store, "select event_id from notes") == [("4",)]


def test_forget_names_the_files_that_would_bring_a_run_back(cli, tmp_path):
    write_jsonl(tmp_path / "p" / "kept.jsonl", turn("kept", 0))
    write_jsonl(tmp_path / "p" / "gone.jsonl", turn("gone", 0))
    cli("ingest", "p")
    (tmp_path / "p" / "gone.jsonl").unlink()
    said = cli("forget", "--where", "true", "--yes").output
    assert "would bring 1 run back" in said
    assert ("kept.jsonl" in said, "gone.jsonl" in said) == (True, False)


@pytest.mark.slow
def test_what_all_trials_of_a_task_depend_on_is_kept_once(tmp_path):
    def add(number):
        started = f"2026-03-01T10:{number:02}:00Z"
        swe_logs.trial(tmp_path / "job", f"t__{number}", {"reward": 1}, started_at=started)

    for number in range(1, 50):
        add(number)
    with empty_store() as store:
        store.ingest(tmp_path)
        with store._database.read() as connection:
            watched = scalar(connection, "select sum(len(json_keys(neighbours))) from _files")
        assert watched < 49 * 49
        assert store.ingest(tmp_path).skipped == 0
        # The first trial turns out to have started last.
        swe_logs.trial(tmp_path / "job", "t__1", {"reward": 1}, started_at="2026-03-01T11:00:00Z")
        store.ingest(tmp_path)
        numbers = dict(rows(store, "select labels ->> 'trial_name', trial from runs"))
    assert (numbers["t__1"], numbers["t__2"], len(set(numbers.values()))) == (49, 1, 49)
