"""A stranger's SQL keeps to its tables, and to its limits of time and memory."""

import shutil
import subprocess
import sys
import time

import duckdb
import psutil
import pytest
from traces import rows, simple_run, write_jsonl

import tracekit
from tracekit._derive import detectors
from tracekit._sql import connect
from tracekit._sql.confined import Query, QueryFault, confined

DISTANCE = "damerau_levenshtein(repeat('a', {0}) || run_id, repeat('b', {0}) || run_id)"
# One call that takes 3 GB, and calls that take a minute together within one chunk of rows.
GREEDY = f"select {DISTANCE.format(20_000)} from runs"
SLOW = "select max(levenshtein(repeat('a', 200000) || run_id, repeat('b', 200000))) from runs"


def detector(evidence):
    return f"""select run_id, null as event_id, 's' as subject, ({evidence})::varchar as evidence
        from (select run_id, timestamptz '2026-03-01 10:00:00Z' as moment from runs)"""


@pytest.fixture(scope="module")
def store(tmp_path_factory, one_run_file):
    folder = tmp_path_factory.mktemp("confined")
    return tracekit.open(shutil.copy(one_run_file, folder), memory_limit="300MB")


def test_a_detector_can_calculate_with_numbers_and_dates(store, tmp_path):
    sums = """[(1 + 2 - -3)::varchar, strftime(moment - interval 1 day, '%Y-%m-%d'),
        dayname(moment),
        date_diff('hour', date_trunc('day', moment), moment)::varchar,
        age(moment, moment)::varchar]"""
    (tmp_path / "sums.sql").write_text(detector(f"array_to_string({sums}, ' ')"))
    found = store.detect(tmp_path / "sums.sql")["evidence"]
    assert found.to_list() == ["6 2026-02-28 Sunday 10 00:00:00"]


def test_what_python_prints_as_it_starts_is_no_answer(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('Tracing', flush=True); print('on', end='')")
    monkeypatch.syspath_prepend(tmp_path)
    with confined(Query("select 7 as n", [], 60, 10**9), {}.get) as given:
        assert given.fetchall() == [(7,)]


@pytest.mark.parametrize(
    "clock",
    [
        "current_date",
        "LOCALTIMESTAMP",
        "today()",
        "age(moment)",
        "ago(interval 1 day)",
        "random()",
    ],
)
def test_a_detector_cannot_read_the_clock(store, tmp_path, clock):
    (tmp_path / "clock.sql").write_text(detector(clock))
    with pytest.raises(tracekit.TracekitError, match="does not come from the trace"):
        store.detect(tmp_path / "clock.sql")


def answer(sql, tables, seconds=10):
    with confined(Query(sql, ["runs"], seconds, 300 * 10**6), tables) as found:
        return found.fetchall()


@pytest.mark.slow
def test_a_file_is_read_in_place_and_nothing_else_is(store):
    path = store._database.path
    assert answer("select run_id, year(now()) > 2000 from runs;", path) == [("r1", True)]
    for sql in (
        "from _log",
        f"from read_blob('{path}')",
        "from duckdb_settings",
        "delete from runs",
    ):
        with pytest.raises(QueryFault, match=r"may read only|single `select`"):
            answer(sql, path)


@pytest.mark.parametrize(
    ("sql", "seconds", "fault"),
    [
        (GREEDY, 60, "more memory than the limit of 300 MB"),
        (SLOW, 1, "more than the limit of 1 s"),
        ("select repeat('x', 1000) from range(40000)", 60, "more than 30 MB of rows"),
    ],
)
@pytest.mark.slow
def test_a_limit_ends_the_query_and_its_process(sql, seconds, fault):
    before = psutil.Process().children()
    with connect() as connection, pytest.raises(QueryFault, match=fault):
        answer(sql, lambda name: connection.sql("select 'r' as run_id"), seconds)
    assert psutil.Process().children() == before


@pytest.mark.slow
def test_a_greedy_detector_in_a_strangers_store_holds_up_no_ingest(tmp_path, monkeypatch):
    monkeypatch.setattr(detectors, "TIME_LIMIT_S", 4)
    store = tracekit.open(tmp_path / "s.duckdb", memory_limit="300MB")
    store.ingest(write_jsonl(tmp_path / "a.jsonl", simple_run("a")))
    with duckdb.connect(tmp_path / "s.duckdb") as connection:
        for number, (name, sql) in enumerate({"greedy": GREEDY, "slow": SLOW}.items(), start=100):
            connection.execute(
                "insert into _notes values (?, 'detector', 'x', null, ?, json_object('sql', ?))",
                [number, name, detector(sql)],
            )
    said = " ".join(store.ingest(write_jsonl(tmp_path / "b.jsonl", simple_run("b"))).messages)
    assert "greedy needs more memory than the limit of 300 MB" in said
    assert "slow took more than the limit of 4 s" in said
    assert rows(store, "select run_id from runs order by 1") == [("a",), ("b",)]


@pytest.mark.slow
def test_the_process_ends_when_its_caller_is_killed(store, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    (tmp_path / "slow.sql").write_text(detector(SLOW))
    command = ["-m", "tracekit", "detect", tmp_path / "slow.sql", "--db", store._database.name]
    with psutil.Popen([sys.executable, *command], stderr=subprocess.DEVNULL) as caller:
        while not (busy := [each for each in caller.children() if each.cpu_times().user > 1]):
            assert caller.poll() is None
            time.sleep(0.05)
        caller.kill()
    _, alive = psutil.wait_procs(busy, timeout=5)
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
