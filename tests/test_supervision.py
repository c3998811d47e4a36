import contextlib
import itertools
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from recorded import doc_examples, owners, payloads, read, shape

from tracekit import TracekitError
from tracekit.recorder import Recorder
from tracekit.supervision import (
    BudgetExhausted,
    DepthExceeded,
    Killed,
    KillSwitch,
    RunStopped,
    Supervision,
    TokenPool,
)


@pytest.fixture
def recorder(tmp_path):
    return Recorder(tmp_path)


@pytest.fixture
def eager_thread_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)


def call_model(recorder, reserve, spent=None):
    with recorder.llm_call([], reserve=reserve) as call:
        call.respond(input_tokens=reserve if spent is None else spent, output_tokens=0)


def test_the_pool_is_shared_by_the_whole_tree(recorder):
    with (
        pytest.raises(BudgetExhausted, match="b requested 400 tokens with 200 left"),
        recorder.run("team", supervision=Supervision(pool_tokens=1000)) as run,
        recorder.agent("boss"),
    ):
        call_model(recorder, 400)
        for worker in "ab":
            with recorder.delegation(worker):
                call_model(recorder, 400)

    events = read(run.path)
    assert run.pool.spent == {"boss": 400, "a": 400}
    assert len(payloads(events, "llm_call")) == 2
    assert owners(events, "budget_refused", "remaining") == {200: "b"}
    assert events[0]["payload"]["limits"] == {"pool_tokens": 1000, "max_depth": None}


def test_a_call_is_reserved_then_made_then_settled(recorder):
    with recorder.run("solo", supervision=Supervision()) as run, recorder.agent("a"):
        with recorder.llm_call("x" * 2998, max_tokens=50) as call:
            call.respond(input_tokens=700, output_tokens=20)
        with pytest.raises(OSError), recorder.llm_call([], reserve=9):
            raise OSError

    events = read(run.path)
    assert shape(events)[2:10] == [
        *["budget_reserve < agent_start", "llm_call < agent_start"],
        *["llm_response < llm_call", "budget_settle < budget_reserve"],
        *["budget_reserve < agent_start", "llm_call < agent_start"],
        *["error < llm_call", "budget_settle < budget_reserve"],
    ]
    assert [p["tokens"] for p in payloads(events, "budget_reserve")] == [1001 + 50, 9]
    assert [p["tokens"] for p in payloads(events, "budget_settle")] == [720, 0]


def test_settling_returns_the_unused_and_records_an_overrun(recorder):
    with recorder.run("solo", supervision=Supervision(pool_tokens=100)) as run, recorder.agent("a"):
        call_model(recorder, 100, spent=30)
        call_model(recorder, 70, spent=95)
        with pytest.raises(BudgetExhausted):
            call_model(recorder, 0)

    events = read(run.path)
    assert [p["tokens"] for p in payloads(events, "budget_settle")] == [30, 95]
    assert payloads(events, "budget_refused")[0]["remaining"] == -25


def test_unknown_usage_is_recorded_as_unknown_but_is_not_free(recorder):
    with (
        recorder.run("solo", supervision=Supervision(pool_tokens=100)) as run,
        recorder.llm_call([], reserve=60) as call,
    ):
        call.respond("no usage")

    assert payloads(read(run.path), "budget_settle")[0]["tokens"] is None
    assert run.pool.remaining == 40


def test_racing_agents_never_overdraw_the_pool(eager_thread_switches):
    pool = TokenPool(7 * 2000 + 3)

    def drain(agent):
        with contextlib.suppress(BudgetExhausted):
            for _ in range(2001):
                pool.settle(pool.reserve(agent, 7), 7)

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(drain, "abcdefgh"))

    assert (sum(pool.spent.values()), pool.remaining) == (14000, 3)


def test_the_pool_cannot_be_refilled():
    pool = TokenPool(10)
    reservation = pool.reserve("a", 10)
    with pytest.raises(BudgetExhausted):
        pool.reserve("b", 1)
    for refill in (lambda: pool.reserve("a", -5), lambda: pool.settle(reservation, -5)):
        with pytest.raises(TracekitError, match="0 or more"):
            refill()
    pool.settle(reservation, 4)
    with pytest.raises(TracekitError, match="already settled"):
        pool.settle(reservation, 0)
    assert pool.remaining == 6


@pytest.mark.parametrize("limits", [{"pool_tokens": -1}, {"pool_tokens": "9"}, {"max_depth": 1.5}])
def test_bad_limits_are_named(limits):
    with pytest.raises(TracekitError, match=f"{next(iter(limits))} must be a whole number"):
        Supervision(**limits)


def test_the_first_kill_wins_and_nothing_clears_it():
    switch = KillSwitch()
    switch.check()
    assert [switch.trip("watcher", "first"), switch.trip("operator", "second")] == [True, False]
    with pytest.raises(AttributeError):
        switch.kill = None
    with pytest.raises(Killed, match="killed by watcher: first"):
        switch.check()


def test_a_kill_is_checked_before_the_spend(recorder):
    requests = []
    with recorder.run("solo", supervision=Supervision()) as run, recorder.agent("a"):
        run.kill_switch.trip("watcher", "enough")
        with pytest.raises(Killed), recorder.llm_call([], reserve=5) as call:
            requests.append("sent")
            call.respond(input_tokens=5, output_tokens=0)

    assert (requests, run.pool.spent) == ([], {})
    assert payloads(read(run.path), "kill") == [{"by": "watcher", "reason": "enough"}]


def test_a_call_in_flight_is_settled_after_the_kill(recorder):
    with (
        recorder.run("solo", supervision=Supervision()) as run,
        recorder.llm_call([], reserve=9) as call,
    ):
        run.kill_switch.trip("operator", "stop")
        call.respond(input_tokens=3, output_tokens=1)

    types = [event["event_type"] for event in read(run.path)]
    assert types[1:6] == ["budget_reserve", "llm_call", "kill", "llm_response", "budget_settle"]


@pytest.mark.parametrize("stop", ["kill", "pool", "depth"])
def test_any_stop_refuses_all_later_work_even_if_it_is_caught(recorder, stop):
    limits = Supervision(pool_tokens=10, max_depth=0)
    with recorder.run("solo", supervision=limits) as run, recorder.agent("a"):
        if stop == "kill":
            run.kill_switch.trip("watcher", "enough")
        first = recorder.delegation("w") if stop == "depth" else recorder.spend(11)
        with pytest.raises(RunStopped) as stopped, first:
            pass
        run.kill_switch.trip("operator", "too late to count")
        for work in (
            recorder.llm_call([], reserve=1),
            recorder.spend(1),
            recorder.tool_call("t"),
            recorder.agent("b"),
            recorder.delegation("w"),
            recorder.handoff("a", "b", "m"),
            recorder.revision("c"),
        ):
            with pytest.raises(stopped.type, match=str(stopped.value)), work:
                pass

    recorded = {"kill": "kill", "pool": "budget_refused", "depth": "depth_refused"}[stop]
    assert [event["event_type"] for event in read(run.path)][2:-2] == [recorded]


def test_no_work_is_ordered_after_a_racing_kill(recorder, eager_thread_switches):
    def work(started):
        with contextlib.suppress(Killed):
            for _ in range(200):
                call_model(recorder, 1)
                started.set()

    for _ in range(20):
        started = threading.Event()
        with recorder.run("team", supervision=Supervision()) as run, ThreadPoolExecutor(4) as pool:
            futures = [pool.submit(work, started) for _ in range(4)]
            started.wait(10)
            run.kill_switch.trip("watcher", "race")
        assert not any(future.exception() for future in futures)
        types = [event["event_type"] for event in read(run.path, validate=False)]
        assert types.count("kill") == 1
        assert not {"budget_reserve", "llm_call"} & set(types[types.index("kill") :])


@pytest.mark.parametrize("during_event", range(1, 6))
def test_a_trip_in_the_middle_of_a_write_is_safe(tmp_path, during_event):
    """A signal handler runs on the recording thread at any moment; the clock stands in for one."""
    switch, ticks = KillSwitch(), itertools.count()

    def clock():
        if next(ticks) == during_event:
            switch.trip("operator", "SIGTERM")
        return time.time()

    recorder = Recorder(tmp_path, clock=clock)
    with (
        pytest.raises(Killed),
        recorder.run("solo", supervision=Supervision(kill_switch=switch)) as run,
        recorder.agent("a"),
    ):
        call_model(recorder, 1)
        call_model(recorder, 1)

    events = sorted(read(run.path), key=lambda e: (e["timestamp"], e["metadata"]["seq"]))
    types = [event["event_type"] for event in events]
    assert not {"budget_reserve", "llm_call"} & set(types[types.index("kill") :])


def test_runs_share_a_switch_only_when_given_one(recorder):
    own, shared = Supervision(), Supervision(kill_switch=KillSwitch())
    for supervision, second_is_killed in ((own, False), (shared, True)):
        with recorder.run("solo", supervision=supervision) as first:
            first.kill_switch.trip("watcher", "enough")
        with recorder.run("solo", supervision=supervision) as second:
            pass
        assert bool(payloads(read(second.path), "kill")) == second_is_killed


@pytest.mark.parametrize("start", ["delegation", "agent"])
def test_the_depth_limit_is_enforced(recorder, start):
    reached = []

    def descend(depth):
        reached.append(depth)
        if depth < 5:
            with getattr(recorder, start)(f"level {depth + 1}"):
                descend(depth + 1)

    with (
        pytest.raises(DepthExceeded),
        recorder.run("chain", supervision=Supervision(max_depth=2)) as run,
        recorder.agent("level 0"),
    ):
        descend(0)

    events = read(run.path)
    assert reached == [0, 1, 2]
    assert payloads(events, "depth_refused") == [{"worker": "level 3", "depth": 3, "limit": 2}]
    assert owners(events, "depth_refused", "worker") == {"level 3": "level 2"}


def test_a_worker_and_the_agent_inside_it_are_one_level(recorder):
    with (
        recorder.run("team", supervision=Supervision(max_depth=1)) as run,
        recorder.agent("boss"),
        recorder.delegation("worker"),
        recorder.agent("react loop"),
    ):
        call_model(recorder, 5)

    assert run.pool.spent == {"worker": 5}


def test_the_documented_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for example in doc_examples("supervision.md"):
        exec(example, {})

    assert capsys.readouterr().out.splitlines() == [
        "writer requested 4,000 tokens with 3,000 left",
        "{'planner': 2000, 'reader': 5000}",
        "8750",
        "{'search': 'librarian'}",
    ]
