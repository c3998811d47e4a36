"""Workers change nothing but the time that an ingest takes. test_crashes.py kills them."""

import gzip
import random
import shutil
import subprocess
import sys

import duckdb
import pytest
from processes import finish, start, wait_until, with_workers, workers_of
from test_stored_stays import ClaudeCode, Codex, ForkedCodex
from traces import SAMPLES, jsonl, rows, simple_run, snapshot, write_jsonl

import tracekit
from tracekit._ingest import workers
from tracekit._store import cache
from tracekit._store.turns import Turns
from tracekit.formats._internal import Claims, registry

pytestmark = pytest.mark.slow

ENDED_EARLY = "worker process ended early"
FILES = "select * replace (list_sort(run_ids) as run_ids) from _files order by all"


@pytest.fixture
def both():
    """Ingests into a store with workers and into one without, and compares all that they hold.

    It gives the runs that the writer had to derive for itself, though it had workers.
    """

    def ingest(*paths, compare=None, shard_memory=workers.SHARD_MEMORY, **options):
        left, refresh = set(), cache.refresh

        def noting(connection, stale, limit):
            left.update(connection.execute(f"select run_id {stale} where stage = 0").fetchall())
            refresh(connection, stale, limit)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(workers, "LEAST_BYTES", 0)
            patch.setattr(workers, "SHARD_MEMORY", shard_memory)
            patch.setattr(workers, "cores", lambda: 1)
            expected = alone.ingest(*paths, **options)
            patch.setattr(workers, "cores", lambda: 2)
            patch.setattr(cache, "refresh", noting)
            result = ingest.result = store.ingest(*paths, **options)
        assert ENDED_EARLY not in str(result.messages)
        if compare:
            assert rows(store, compare) == rows(alone, compare)
        else:
            assert result == expected
            assert snapshot(store, leave_out=()) == snapshot(alone, leave_out=())
        assert rows(store, FILES) == rows(alone, FILES)
        return {run_id for (run_id,) in left}

    with tracekit.open(":memory:") as store, tracekit.open(":memory:") as alone:
        ingest.stores = store, alone
        yield ingest


@pytest.fixture
def runs(tmp_path):
    for number in range(20):
        write_jsonl(tmp_path / "runs" / f"{number:02}.jsonl", simple_run(f"r{number}"))
    return tmp_path / "runs"


def test_workers_derive_with_the_specs_labels_grades_and_detectors(both, runs, tmp_path):
    (detector := tmp_path / "everything.sql").write_text(
        "select run_id, null as event_id, 's' as subject, 'e' as evidence from runs"
    )
    (runs / "grades.csv").write_text("run_id,trace_file,passed\nr3,,false\n,04.jsonl,false\n")
    write_jsonl(runs / "nameless.jsonl", [event | {"metadata": {}} for event in simple_run()])
    first = write_jsonl(tmp_path / "first.jsonl", simple_run("first"))
    for store in both.stores:
        store.ingest(first)
        store.detect(detector, save=True)

    assert both(runs, SAMPLES, labels={"sweep": "one"}) == set()

    failed = "select run_id from runs where outcome = 'fail' and run_id like 'r_' order by all"
    assert rows(both.stores[0], failed) == [("r3",), ("r4",)]


def test_the_writer_derives_the_runs_that_no_worker_saw_whole(both, runs):
    split, copied = simple_run("split"), simple_run("copied")
    write_jsonl(runs / "00-start.jsonl", split[:3] + copied)
    write_jsonl(runs / "19-end.jsonl", split[3:] + copied + copied)
    (runs / "10-bad.jsonl").write_text(jsonl(simple_run("damaged")) + "oops\n")

    assert both(runs) == {"split"}


def test_redacted_runs_are_derived_by_the_writer(both, runs):
    write_jsonl(runs / "secret.jsonl", simple_run("secret", prompt="Use ticket-1234."))
    assert len(both(runs, redact=[r"ticket-\d+"])) == 21


def test_files_that_unpack_to_more_than_a_shard_holds(both, runs):
    for name, size in (("05-large", 40_000), ("06-large", 40_000), ("15-huge", 1_000_000)):
        text = jsonl(simple_run(name, prompt="Go. " * (size // 4)))
        (runs / f"{name}.jsonl.gz").write_bytes(gzip.compress(text.encode()))

    left = both(runs, shard_memory=700_000)

    assert "15-huge" in left
    assert left.isdisjoint({"r0", "05-large", "06-large"})


def test_logs_that_grow_and_fork(both, tmp_path, monkeypatch):
    # Events keep the ids that they were first stored with, which depends on where a batch ends.
    calls = """select run_id, outcome, tool_calls, list_sort(list(call.input_tokens))
        from runs join llm_calls as call using (run_id) group by all order by all"""
    agreed, repeat = [], Claims.repeat
    monkeypatch.setattr(Claims, "repeat", lambda *two: agreed.append(repeat(*two)) or agreed[-1])
    kinds = (ClaudeCode, Codex, ClaudeCode, ForkedCodex)
    scenarios = [kinds[seed % 4](tmp_path / str(seed), seed) for seed in range(24)]
    for share in (0.6, 0.6, 1):
        for scenario in scenarios:
            scenario.change()
            scenario.write()
        # Shuffled, the files of one conversation and its forks fall into different shards.
        paths = [path for scenario in scenarios for path in scenario.choose(share)]
        both(random.Random(0).sample(paths, len(paths)), compare=calls)
    assert set(agreed) == {True, False}


def test_the_corpus(both, corpus):
    left = both(corpus)
    assert len(left) < rows(both.stores[0], "select count(*) from runs")[0][0] / 4


def test_a_worker_past_its_share_of_the_memory_ends_and_costs_no_event(runs, monkeypatch):
    for name, value in (("LEAST_BYTES", 0), ("WORKER_MEMORY", 1), ("cores", lambda: 8)):
        monkeypatch.setattr(workers, name, value)
    with tracekit.open(":memory:", memory_limit="300MB") as store:
        result = store.ingest(runs)
    assert (result.new, result.underived) == (20 * len(simple_run()), 0)
    assert ENDED_EARLY in str(result.messages)


def test_the_stock_client_can_read_while_workers_work(runs, tmp_path):
    path = tmp_path / "s.duckdb"
    tracekit.open(path).ingest(runs / "00.jsonl")

    def count():
        try:
            with duckdb.connect(path, read_only=True) as connection:
                return connection.sql("select count(*) from runs").fetchall()
        except duckdb.IOException:
            return None

    with start("ingest", runs, "--db", path, prelude=with_workers(path)) as ingest:
        wait_until(lambda: len(workers_of(path)) == 2)
        for worker in (stopped := workers_of(path)):
            worker.suspend()
        wait_until(lambda: count() == [(1,)])
        for worker in stopped:
            worker.resume()
        assert finish(ingest)[0] == 0
    assert count() == [(20,)]


def test_a_labelled_ingest_commits_each_shard_though_a_run_is_split(runs, tmp_path, monkeypatch):
    split, stored = simple_run("split"), []
    write_jsonl(runs / "00-start.jsonl", split[:3])
    write_jsonl(runs / "08-end.jsonl", split[3:])
    for name, value in (("LEAST_BYTES", 0), ("SHARD_MEMORY", 200_000), ("cores", lambda: 2)):
        monkeypatch.setattr(workers, name, value)

    def count_committed(turns, until):
        with turns.committed() as connection:
            stored.extend(connection.sql("select count(*) from _cached_runs").fetchall()[0])

    monkeypatch.setattr(Turns, "give_way", count_committed)
    monkeypatch.setattr(Turns, "is_wanted", True)
    monkeypatch.setattr("tracekit._ingest.batches.BATCH_LINES", 0)
    tracekit.open(tmp_path / "s.duckdb").ingest(runs, labels={"sweep": "a"})
    assert max(stored) == 21


def test_a_detector_that_fails_in_a_worker_is_run_again_by_the_writer(both, runs, tmp_path):
    (detector := tmp_path / "fussy.sql").write_text("""
        select run_id, null as event_id, 's' as subject, 'e' as evidence from runs
        where case when run_id = 'r19' then error('no') else false end""")
    for store in both.stores:
        store.ingest(runs / "00.jsonl")
        store.detect(detector, save=True)
    left = both(runs, compare="select count(*) from runs")
    assert ("r19" in left, "r1" in left) == (True, False)


def test_two_copies_of_a_conversation_in_different_shards_are_no_update(both, tmp_path):
    (scenario := ClaudeCode(tmp_path / "old", 1)).grow()
    for folder in ("a", "b"):
        scenario.write()
        shutil.copytree(tmp_path / "old", tmp_path / "logs" / folder)
        scenario.grow()
    both(tmp_path / "logs", compare="select run_id, llm_calls from runs order by all")
    assert both.result.superseded == 0


def test_standard_input_and_what_python_prints_as_it_starts(runs, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('Tracing enabled', end='', flush=True)")
    prelude = f"{with_workers(tmp_path)}\nimport sys; sys.path.insert(0, {str(tmp_path)!r})"
    with write_jsonl(tmp_path / "piped.jsonl", simple_run("piped")).open() as piped:
        arguments = ("ingest", "/dev/stdin", runs, "--db", tmp_path / "s.duckdb")
        status, printed = finish(start(*arguments, prelude=prelude, stdin=piped))
    assert (status, "21 runs" in printed, ENDED_EARLY in printed) == (0, True, False), printed


def test_a_program_with_a_plug_in_starts_no_worker(runs, monkeypatch):
    known = [registry.Known("theirs", "their-package", None), *registry.known_formats()]
    monkeypatch.setattr(registry, "known_formats", lambda: known)
    monkeypatch.setattr(workers, "LEAST_BYTES", 0)
    monkeypatch.setattr(workers, "cores", lambda: pytest.fail("workers were to be started"))
    with tracekit.open(":memory:") as store:
        assert store.ingest(runs).runs == 20


def test_a_script_needs_no_main_guard(runs, tmp_path):
    (script := tmp_path / "script.py").write_text(f"""{with_workers(tmp_path)}
import multiprocessing, resource, tracekit
multiprocessing.set_start_method("spawn")
result = tracekit.open(":memory:").ingest({str(runs)!r})
had_children = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime > 0
print(result.runs, {ENDED_EARLY!r} in str(result.messages), had_children)
""")
    process = subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, text=True)
    assert finish(process) == (0, "20 False True\n")


def test_a_small_ingest_starts_no_worker(runs, monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", lambda *_, **__: pytest.fail("one was started"))
    with tracekit.open(":memory:") as store:
        assert store.ingest(runs).runs == 20
