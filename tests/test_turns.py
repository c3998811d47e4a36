"""Others use the store in the middle of an ingest, which a pipe keeps going as long as needed."""

import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from crashing import assert_sound
from processes import finish, open_patiently, start, wait_until
from traces import jsonl, rows, simple_run, write_jsonl

import tracekit
from tracekit._database import Database
from tracekit._ingest import batches

pytestmark = pytest.mark.slow

RUNS = "select run_id from runs order by all"


@pytest.fixture
def path(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home" / "s.duckdb"


@pytest.fixture
def files(tmp_path):
    """With a batch for each file, the second pushes the first to the writer."""
    return [write_jsonl(tmp_path / f"{name}.jsonl", simple_run(name)) for name in "ab"]


@pytest.fixture
def ingest(path, files):
    prelude = "from tracekit._ingest import batches; batches.BATCH_LINES = 1"
    with start("ingest", *files, "-", "--db", path, prelude=prelude, stdin=subprocess.PIPE) as own:
        wait_until(path.with_name(".s.duckdb.ingest").exists)
        wait_until(lambda: rows(open_patiently(path), RUNS) == [("a",)])
        yield own
        own.kill()


def test_a_reader_and_a_note_get_their_turn(path, ingest):
    open_patiently(path).note("a", "Seen early.")
    assert ingest.poll() is None

    ingest.stdin.write(jsonl(simple_run("c")))
    status, printed = finish(ingest)

    assert (status, f"{3 * len(simple_run())} new events" in printed) == (0, True), printed
    assert list(path.parent.iterdir()) == [path]
    assert rows(tracekit.open(path), RUNS) == [("a",), ("b",), ("c",)]
    assert rows(tracekit.open(path), "select run_id, text from notes") == [("a", "Seen early.")]
    assert_sound(path)


def test_forget_and_a_second_ingest_stay_out_of_a_pause_but_not_after_a_kill(path, files, ingest):
    impatient = tracekit.open(path)
    impatient._database = Database(path, 0.02)
    with Database(path, 120).read():
        ingest.send_signal(signal.SIGSTOP)

    with pytest.raises(tracekit.StoreBusyError, match="in use by an ingest"):
        impatient.forget("a")
    with pytest.raises(tracekit.StoreBusyError, match="in use by an ingest"):
        impatient.ingest(files)

    ingest.kill()
    ingest.wait()
    impatient.ingest(files)
    assert rows(impatient, RUNS) == [("a",), ("b",)]
    assert list(path.parent.iterdir()) == [path]


def test_a_second_ingest_outwaits_the_first(path, ingest, tmp_path):
    second = tracekit.open(path)
    second._database = Database(path, 2)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(second.ingest, write_jsonl(tmp_path / "c.jsonl", simple_run("c")))
        assert not wait([waiting], 5).done
        assert finish(ingest)[0] == 0
        assert waiting.result().runs == 1
    assert rows(second, RUNS) == [("a",), ("b",), ("c",)]


def test_another_thread_gets_its_turn(path, files, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_LINES", 1)
    os.mkfifo(pipe := tmp_path / "pipe")
    store = open_patiently(path)
    with ThreadPoolExecutor() as pool:
        ingesting = pool.submit(store.ingest, *files, pipe)
        with pipe.open("w") as more:
            wait_until(lambda: rows(store, RUNS) == [("a",)])
            more.write(jsonl(simple_run("c")))
        assert ingesting.result().runs == 3
