"""Kills, Ctrl-C, a full disk and company. Each leaves a sound store that a second go completes.

TRACEKIT_KILLS sets how many kills there are in all; they take turns among the seven victims.
"""

import http.client
import os
import random
import resource
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from types import SimpleNamespace

import psutil
import pytest
from crashing import assert_sound, contents, strike
from processes import (
    JSON,
    PATIENT,
    PROTOBUF,
    Server,
    disk_of,
    export_of,
    files_holding,
    finish,
    spans_of,
    start,
    trace_id,
    wait_until,
    with_workers,
    workers_of,
)
from traces import jsonl, rows, simple_run, write_jsonl

import tracekit

pytestmark = pytest.mark.slow

KILLS = int(os.environ.get("TRACEKIT_KILLS", 14))
SECRET = "Zq7-private-Xw4"
# The line tells the test that the slow imports are over, so that a kill lands in the work.
READY = "import pyarrow, genai_prices.data, tracekit._api; print(flush=True)"
SMALL_BATCHES = """
from tracekit.formats._io import log
from tracekit._ingest import batches, log
batches.BATCHES_A_COMMIT = 1
log.BLOCK_BYTES, batches.BATCH_LINES = 4096, 120
"""


def seeds(victim):
    return pytest.mark.parametrize("seed", range(victim, KILLS, 7))


def begin(path, *arguments, prelude=""):
    process = start(*arguments, "--db", path, prelude=f"{prelude}\n{READY}")
    assert process.stdout.readline(), finish(process)
    return process


def timed(process):
    started = time.monotonic()
    status, printed = finish(process)
    assert status in (0, 1), printed
    return time.monotonic() - started


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """Traces with runs split across files, a file of one nameless run, spans, a bad line and
    grades; a store that holds a part of them; and what one undisturbed ingest makes of them."""
    folder = tmp_path_factory.mktemp("work")
    traces = folder / "traces"
    runs = [simple_run(f"r{n:02}", n % 3 > 0, prompt=SECRET if n < 5 else "Go.") for n in range(30)]
    write_jsonl(traces / "a.jsonl", [event for run in runs for event in run[:5]])
    write_jsonl(traces / "b.jsonl", [event | {"metadata": {}} for event in simple_run()])
    (traces / "c.jsonl").write_text(jsonl(event for run in runs for event in run[5:]) + "oops\n")
    write_jsonl(traces / "d.jsonl", [export_of(spans_of(number)) for number in range(1, 20)])
    (traces / "grades.csv").write_text("run_id,trace_file,passed\nr07,,false\n,b.jsonl,false\n")
    whole, part = folder / "whole.duckdb", folder / "part.duckdb"
    duration = timed(begin(whole, "ingest", traces))
    tracekit.open(part).ingest(traces / "a.jsonl")
    clean = contents(whole)
    assert (len(clean["runs"]), len(clean["events"]), len(clean["rejects"])) == (50, 305, 1)
    return SimpleNamespace(traces=traces, whole=whole, part=part, clean=clean, duration=duration)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home" / "s.duckdb"


def interrupt(path, base, launch, seed, duration, signal_number=signal.SIGKILL):
    """Starts from `base` as often as it takes for the signal to come before the command's end."""
    for attempt in range(10):
        shutil.rmtree(path.parent)
        path.parent.mkdir()
        if base:
            shutil.copy(base, path)
        process = launch()
        strike(process, path.parent, seed + 1000 * attempt, duration / 2**attempt, signal_number)
        status, printed = finish(process)
        assert "Traceback" not in printed, printed
        if status not in (0, 1):
            return status
    pytest.fail("the command always ended before the signal")


def assert_a_second_ingest_completes(path, work):
    if path.exists():
        assert_sound(path)
    tracekit.open(path).ingest(work.traces)
    assert contents(path) == work.clean
    assert not path.with_suffix(".duckdb.wal").exists()


@seeds(0)
def test_a_kill_while_the_store_is_first_made(path, work, seed):
    # With no delay, the kill comes as the first file appears.
    duration = 0 if seed % 4 == 1 else work.duration / 3
    interrupt(path, None, lambda: begin(path, "ingest", work.traces), seed, duration)
    assert_a_second_ingest_completes(path, work)


@seeds(1)
def test_a_kill_during_an_ingest_stores_all_of_it_or_none(path, work, seed):
    interrupt(path, work.part, lambda: begin(path, "ingest", work.traces), seed, work.duration)
    events = rows(tracekit.open(path), "select count(*) from events")
    assert events in ([(150,)], [(305,)])
    assert_a_second_ingest_completes(path, work)


@seeds(2)
def test_a_kill_during_an_ingest_of_several_batches(path, work, seed):
    def launch():
        return begin(path, "ingest", work.traces, prelude=SMALL_BATCHES)

    interrupt(path, None, launch, seed, 2 * work.duration)
    assert_a_second_ingest_completes(path, work)


@seeds(5)
def test_a_kill_during_an_ingest_with_workers_leaves_none_of_them(path, work, seed):
    def launch():
        return begin(path, "ingest", work.traces, prelude=with_workers(path))

    interrupt(path, work.part if seed % 4 < 2 else None, launch, seed, 3 * work.duration)
    wait_until(lambda: not workers_of(path))
    assert_a_second_ingest_completes(path, work)


@seeds(6)
def test_a_kill_of_a_worker_costs_no_event(path, work, seed):
    chance = random.Random(seed)
    ingest = begin(path, "ingest", work.traces, prelude=with_workers(path))
    wait_until(lambda: workers_of(path) or ingest.poll() is not None)
    time.sleep(chance.uniform(0, work.duration))
    with suppress(psutil.NoSuchProcess, IndexError):
        chance.choice(workers_of(path)).kill()

    status, printed = finish(ingest)

    assert (status, "305 new events" in printed) == (1, True), printed
    assert workers_of(path) == []
    assert assert_sound(path) == work.clean


def test_a_kill_between_batches_keeps_those_that_were_committed(path, work):
    die_after_a_commit = f"""{SMALL_BATCHES}
import os
deriving = iter([log.LogWriter.derive, lambda writer: os.kill(os.getpid(), 9)])
log.LogWriter.derive = lambda writer: next(deriving)(writer)
"""
    assert finish(begin(path, "ingest", work.traces, prelude=die_after_a_commit))[0] == -9
    assert 0 < len(contents(path)["events"]) < len(work.clean["events"])
    assert_a_second_ingest_completes(path, work)


@seeds(3)
def test_a_kill_of_the_receiver_loses_and_doubles_nothing_acknowledged(path, work, tmp_path, seed):
    chance, acknowledged = random.Random(seed), []
    # Runs of three spans go out in pairs, so most are split between requests.
    spans = (span for number in count(1) for span in spans_of(number))
    with Server(path) as server, ThreadPoolExecutor() as pool:
        striking = pool.submit(strike, server.process, path.parent, seed, 2 * work.duration)
        with suppress(OSError, http.client.HTTPException):
            while True:
                export = export_of([next(spans), next(spans)])
                assert server.post(export, chance.choice([JSON, PROTOBUF])).status == 200
                acknowledged.append(export)
                time.sleep(chance.choice([0, 0, 0, 0.01, 0.15]))
        striking.result()
        assert finish(server.process)[0] == -signal.SIGKILL
    assert_sound(path)

    with Server(path) as server:
        # As an exporter does with the one request that got no answer.
        assert server.post(export).status == 200
        assert server.stop()[0] == 0

    clean = tmp_path / "clean.duckdb"
    tracekit.open(clean).ingest(write_jsonl(tmp_path / "sent.jsonl", [*acknowledged, export]))
    assert contents(path) == contents(clean)
    assert list(server.spool.iterdir()) == []


@seeds(4)
def test_a_kill_during_forget_erases_all_of_it_or_none(path, work, seed):
    condition = "run_id between 'r00' and 'r04'"

    def launch():
        return begin(path, "forget", "--where", condition, "--yes")

    interrupt(path, work.whole, launch, seed, work.duration / 3)

    forgotten = len(work.clean["runs"]) - len(assert_sound(path)["runs"])
    assert forgotten in (0, 5)
    assert len(tracekit.open(path).forget(where=condition)) == 5 - forgotten
    assert files_holding(path.parent, SECRET) == []
    tracekit.open(path).ingest(work.traces)
    assert contents(path) == work.clean


@pytest.mark.parametrize("seed", range(max(2, KILLS // 10)))
def test_ctrl_c_ends_an_ingest_quietly(path, work, seed):
    def launch():
        return begin(path, "ingest", work.traces, prelude=prelude)

    prelude = with_workers(path) if seed % 2 else SMALL_BATCHES
    status = interrupt(path, work.part, launch, seed, work.duration, signal.SIGINT)
    assert status in (130, -signal.SIGINT)
    assert workers_of(path) == []
    assert_a_second_ingest_completes(path, work)


@pytest.mark.parametrize(("existing", "room"), [(False, 4096), (False, 20_000), (True, 20_000)])
def test_an_ingest_onto_a_full_disk_says_so(path, work, existing, room):
    if existing:
        shutil.copy(work.part, path)

    status, printed = finish(begin(path, "ingest", work.traces, prelude=disk_of(room)))

    assert (status, "Traceback" in printed) == (2, False), printed
    assert "File too large" in printed
    assert_a_second_ingest_completes(path, work)


def test_a_disk_that_fills_after_the_commit_loses_nothing(path, work):
    shutil.copy(work.part, path)
    # Room for the write-ahead log, but not to move it into the store's file.
    process = begin(path, "ingest", work.traces, prelude=disk_of(path.stat().st_size))

    status, printed = finish(process)

    assert (status, "Traceback" in printed) == (1, False), printed
    assert path.with_suffix(".duckdb.wal").exists()
    assert contents(path) == work.clean
    assert_a_second_ingest_completes(path, work)


def test_forget_on_a_full_disk_changes_nothing(path, work):
    shutil.copy(work.whole, path)

    status, printed = finish(begin(path, "forget", "r01", "--yes", prelude=disk_of(600_000)))

    assert (status, "Cannot write" in printed) == (2, True), printed
    assert list(path.parent.iterdir()) == [path]
    assert contents(path) == work.clean


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux to free the disk again")
def test_a_receiver_on_a_full_disk_acknowledges_only_what_it_keeps(path, work):
    shutil.copy(work.part, path)
    large = export_of(spans_of(2, "x" * 10_000))
    with Server(path, prelude=disk_of(2000)) as server:
        refused = server.post(large)
        assert (refused.status, "Retry-After" in refused.headers) == (503, True)
        assert server.post(export_of(spans_of(1))).status == 200
        wait_until(lambda: "Cannot write" in server.process.stderr.readline())
        assert len(list(server.spool.iterdir())) == 1

        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)

        assert server.post(large).status == 200
        received = "select run_id, events from runs where source = 'otlp-receiver' order by all"
        assert server.rows(received) == [(trace_id(1), 3), (trace_id(2), 3)]
        assert server.stop()[0] == 0
    assert assert_sound(path)["rejects"] == []


def test_several_ingests_forgets_and_readers_at_once(path, work, tmp_path):
    extra = write_jsonl(tmp_path / "extra.jsonl", simple_run("extra"))
    shares = [
        [work.traces],
        [work.traces / "c.jsonl", extra],
        [work.traces / "a.jsonl"],
        [work.traces],
    ]
    writers = [start("ingest", *share, "--db", path, prelude=PATIENT) for share in shares]
    wait_until(path.exists)
    whole = "select count(*) = (select coalesce(sum(events), 0) from runs) as whole from events"
    readers = [
        start("sql", whole, "--format", "csv", "--db", path, prelude=PATIENT) for _ in range(3)
    ]
    assert finish(writers.pop(1))[0] == 1
    writers.append(start("forget", "extra", "--yes", "--db", path, prelude=PATIENT))
    writers.append(start("ingest", work.traces, "--db", path, prelude=PATIENT))

    assert [finish(writer)[0] for writer in writers] == [1, 0, 1, 0, 1]
    for reader in readers:
        assert finish(reader)[1].split()[:2] == ["whole", "true"]
    assert assert_sound(path) == work.clean
    assert list(path.parent.iterdir()) == [path]
    assert rows(tracekit.open(path), "from runs where run_id = 'extra'") == []


def test_a_first_ingest_killed_before_the_views_are_made_keeps_its_runs(path, work):
    die_in_place_of_the_views = """
import os, time
from tracekit._store import cache
def die(connection):
    while not connection.cursor().execute("from store._log limit 1").fetchall():
        time.sleep(0.05)
    os.kill(os.getpid(), 9)
cache.create_views = die
"""
    assert finish(begin(path, "ingest", work.traces, prelude=die_in_place_of_the_views))[0] == -9
    assert assert_sound(path) == work.clean
