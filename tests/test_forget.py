"""`forget`: what goes, what stays, and that the text has left the disk."""

import json
import os
import random
import shutil
from datetime import UTC, date, datetime

import duckdb
import pytest
from new_stores import empty_file
from processes import Server, export_of, files_holding, shell_on, spans_of, trace_id
from traces import START, jsonl, rows, simple_run, snapshot, write_jsonl

import tracekit

SECRET = "Zq7-private-Xw4"
DAY = 86_400


@pytest.fixture
def home(tmp_path):
    """The folder that holds the store and nothing else."""
    return tmp_path / "home"


def three_runs():
    """r1 holds the secret. r10 starts a day later, and r2 a day after that."""
    runs = [
        simple_run("r1", prompt=SECRET, architecture="old"),
        simple_run("r10", architecture="old", labels={"team": "blue"}),
        simple_run("r2", False, architecture="new"),
    ]
    for days, run in enumerate(runs):
        for event in run:
            event["timestamp"] += days * DAY
    return runs


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A folder with traces/ and the store made of them. r1 shares its file with r10."""
    folder, (r1, r10, r2) = tmp_path_factory.mktemp("forget"), three_runs()
    write_jsonl(folder / "traces" / "both.jsonl", r1 + r10)
    write_jsonl(folder / "traces" / "r2.jsonl", r2)
    empty_file(folder / "s.duckdb").ingest(folder / "traces")
    return folder


@pytest.fixture
def traces(original):
    """Files that a test adds are taken away again."""
    before = set((original / "traces").iterdir())
    yield original / "traces"
    for path in set((original / "traces").iterdir()) - before:
        path.unlink()


@pytest.fixture
def store(home, original, monkeypatch):
    home.mkdir()
    monkeypatch.setenv("TRACEKIT_DB", shutil.copy(original / "s.duckdb", home))
    return tracekit.open()


def run_ids(store):
    return [run_id for (run_id,) in rows(store, "select run_id from runs order by run_id")]


@pytest.mark.slow
def test_the_text_leaves_the_disk_and_the_rest_is_as_if_it_had_never_come(
    store, home, load, traces
):
    assert files_holding(home, SECRET) == ["s.duckdb"]
    others = [json.loads(line) for line in (traces / "both.jsonl").read_text().splitlines()[8:]]

    assert store.forget("r1") == ["r1"]

    assert files_holding(home, SECRET) == []
    assert [path.name for path in home.iterdir()] == ["s.duckdb"]
    expected = snapshot(load(others, traces / "r2.jsonl"))
    assert snapshot(store) == expected
    store.rebuild()
    assert snapshot(store) == expected


@pytest.mark.parametrize(
    ("runs", "options", "forgotten"),
    [
        (["r10", "r2.jsonl"], {}, ["r10", "r2"]),
        ([["r1", "r1"]], {}, ["r1"]),
        ([], {"where": "architecture = 'old'"}, ["r1", "r10"]),
        ([], {"where": "team = 'blue'"}, ["r10"]),
        ([], {"where": "true"}, ["r1", "r10", "r2"]),
        ([], {"where": "false"}, []),
        ([[]], {"where": "true"}, []),
        ([], {"before": "2026-01-02"}, ["r1"]),
        ([], {"before": "2026-01-02T00:30:00+01:00"}, ["r1"]),
        ([], {"before": date(2026, 1, 3)}, ["r1", "r10"]),
        ([], {"before": datetime.fromtimestamp(START + 1, UTC)}, ["r1"]),
        (["r1", "r2"], {"where": "outcome = 'fail'"}, ["r2"]),
        ([], {"where": "team is null", "before": "2026-01-03"}, ["r1"]),
    ],
)
def test_a_run_goes_if_it_meets_all_that_is_given(store, runs, options, forgotten):
    assert store.forget(*runs, **options) == forgotten
    left = sorted({"r1", "r10", "r2"} - set(forgotten))
    assert run_ids(store) == left
    assert rows(store, "select count(*) from events") == [(8 * len(left),)]


def test_a_store_in_memory_forgets_too(load, traces):
    store = load(traces)
    assert store.forget("r10", "r2.jsonl") == ["r10", "r2"]
    assert rows(store, "select run_id, count(*) from events group by all") == [("r1", 8)]
    assert run_ids(store) == ["r1"]


def test_a_run_without_times_is_before_nothing(load):
    store = load([event | {"timestamp": None} for event in simple_run()])
    assert store.forget(before="2999-01-01") == []


def test_a_doubtful_choice_erases_nothing(store, cli):
    for arguments, cause in (
        ([], "Name what to forget"),
        (["r1", "--where", ""], "--where is empty"),
        (["--before", ""], "not an ISO 8601"),
        (["--before", "06/07/2026"], "not an ISO 8601"),
        (["r"], "matches 3 runs"),
        ([""], "No run's id"),
        (["r1", "r3"], "No run's id"),
        (["--where", "architectur = 'old'"], "Did you mean architecture"),
        (["r1", "--db", "absent.duckdb"], "There is no store"),
        (["r1", "--db", "."], "export that over it"),
    ):
        assert cause in cli("forget", "--yes", *arguments, status=2).stderr
    assert run_ids(store) == ["r1", "r10", "r2"]


def test_it_asks_first(store, cli):
    for answer in ("", "\n", "n\n", "yep\n"):
        asked = cli("forget", "--where", "architecture = 'old'", stdin=answer, status=2).stderr
        assert "r10" in asked
        assert "Erase 2 runs" in asked
    assert run_ids(store) == ["r1", "r10", "r2"]

    assert cli("forget", "r10", stdin="Y\n").stdout == "Forgot 1 run.\n"
    unasked = cli("forget", "--before", "2026-01-02", "--yes").stderr
    assert unasked.startswith("The next ingest of these files would bring 1 run back.")
    assert "Nothing was forgotten" in cli("forget", "--before", "2026-01-02").stdout
    assert run_ids(store) == ["r2"]


@pytest.mark.slow
def test_notes_go_with_their_runs_unless_another_run_needs_them(store, home, traces, tmp_path):
    grades = [
        {"run_id": "r1", "passed": False, "reason": SECRET},
        {"trace_file": str(traces / "r2.jsonl"), "passed": True, "customer": SECRET},
        {"trace_file": str(traces / "both.jsonl"), "score": 0.5},
        {"run_id": "r1", "passed": SECRET},
        {"trace_file": str(traces / "r2.jsonl"), "passed": SECRET},
        {"run_id": "r10", "passed": "maybe"},
    ]
    assert store.ingest(grades=write_jsonl(tmp_path / "grades.jsonl", grades)).rejected == 3
    store.ingest(traces / "r2.jsonl", labels={"owner": SECRET})

    store.forget("r1", "r2")

    assert files_holding(home, SECRET) == []
    store.rebuild()
    assert rows(store, "select run_id, score from runs") == [("r10", 0.5)]
    assert rows(store, "select line from rejects") == [(6,)]


@pytest.mark.slow
def test_rejects_go_if_they_are_or_could_be_the_runs(home, tmp_path):
    def bad(run_id, text):
        return simple_run(run_id, prompt=text)[0] | {"timestamp": "never"}

    nameless = [event | {"metadata": {}} for event in simple_run()]
    files = {
        "both": jsonl([*simple_run("é1"), *simple_run("é10"), bad("é10", "kept 1")])
        + f'{{"event_id": "e9", "payload": {{"text": "{SECRET}\n',
        "nameless": jsonl([*nameless, nameless[0] | {"payload": {"text": SECRET}}]),
        "elsewhere": jsonl([*simple_run("r3"), bad("é1", SECRET)]) + "kept 2\n",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.jsonl").write_text(text)
    home.mkdir()
    store = empty_file(home / "s.duckdb")
    paths = list(tmp_path.glob("*.jsonl"))
    assert store.ingest(paths).rejected == 5
    before = snapshot(store)

    store.forget("é1", "nameless.jsonl")

    assert files_holding(home, SECRET) == []
    kept = "select regexp_extract(raw, 'kept \\d') from rejects order by all"
    assert rows(store, kept) == [("kept 1",), ("kept 2",)]
    store.ingest(paths)
    assert snapshot(store) == before


@pytest.mark.slow
def test_ingesting_the_same_files_brings_the_runs_back(store, traces, tmp_path):
    copy = write_jsonl(tmp_path / "copy.jsonl", simple_run("r3"))
    write_jsonl(traces / "r3.jsonl", simple_run("r3"))
    (traces / "grades.csv").write_text("run_id,passed\nr1,false\n")
    store.ingest(traces, copy)
    before = snapshot(store)

    store.forget("r1", "r3")

    assert store.ingest(copy).new == 8
    assert store.ingest(traces).new == 8
    assert snapshot(store) == before


@pytest.mark.slow
def test_the_space_is_returned(store, home, tmp_path):
    size = (home / "s.duckdb").stat().st_size
    noise = random.Random(1).randbytes(3 * 2**20).hex()
    big = simple_run("big")
    big.add("note", big.root, text=noise)
    store.ingest(write_jsonl(tmp_path / "big.jsonl", big))
    assert (home / "s.duckdb").stat().st_size > size + 2**20

    store.forget("big")

    assert (home / "s.duckdb").stat().st_size <= size


def test_what_users_keep_in_the_store_survives(store, home):
    path = home / "s.duckdb"
    path.chmod(0o600)
    with duckdb.connect(path) as connection:
        connection.execute("""
            create sequence ids;
            create table teams (id integer primary key default nextval('ids'), twice as (id * 2));
            create table "my notes" (team integer references teams (id), run_id varchar);
            insert into teams default values;
            insert into "my notes" values (1, 'r1');
            create schema mine;
            create table mine._log as select 'r1' as run_id;
            create macro shout(text) as upper(text);
            create view loud as select shout(run_id) as name from runs order by name;
            comment on table teams is 'Ours.'
        """)

    store.forget("r1")

    assert path.stat().st_mode & 0o777 == 0o600
    with duckdb.connect(path) as connection:
        for query, expected in {
            "from loud": [("R10",), ("R2",)],
            'from "my notes"': [(1, "r1")],
            "from mine._log": [("r1",)],
            "insert into teams default values; from teams": [(1, 2), (2, 4)],
            "select comment from duckdb_tables() where table_name = 'teams'": [("Ours.",)],
            "select tags['storage_version'] from duckdb_databases() where path is not null": [
                ("v1.4.0+",)
            ],
        }.items():
            assert connection.execute(query).fetchall() == expected


def test_a_table_that_duckdb_cannot_copy_is_named_and_nothing_changes(store, home):
    with duckdb.connect(home / "s.duckdb") as connection:
        connection.execute("""
            create table bosses (id integer primary key, boss integer references bosses (id));
            insert into bosses values (1, null);
            insert into bosses values (2, 1)
        """)

    with pytest.raises(tracekit.TracekitError, match="Cannot copy the table bosses"):
        store.forget("r1")

    assert run_ids(store) == ["r1", "r10", "r2"]
    assert [path.name for path in home.iterdir()] == ["s.duckdb"]


def test_what_crashes_left_beside_the_store_goes_too(store, home):
    os.link(home / "s.duckdb", home / ".s.duckdb.draft-1-2")
    for name in (
        "s.duckdb.tmp/duckdb_temp_storage_S32K-0.tmp",
        "s.duckdb.spool/1-a.draft",
        ".s.duckdb.replacement",
        ".s.duckdb.replacement.wal",
    ):
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(SECRET)

    store.forget("r1")

    assert files_holding(home, SECRET) == []


@pytest.mark.slow
def test_runs_that_still_wait_in_the_spool_can_be_forgotten(store, home):
    spans = [*spans_of(1, SECRET), spans_of(1, SECRET)[1] | {"spanId": ""}, *spans_of(2)]
    with shell_on(home / "s.duckdb"), Server(home / "s.duckdb") as server:
        assert server.post(export_of(spans)).status == 200
    assert files_holding(server.spool, SECRET)

    store.forget(trace_id(1), "r1")

    assert files_holding(home, SECRET) == []
    assert run_ids(store) == [trace_id(2), "r10", "r2"]


@pytest.mark.slow
def test_it_works_beside_a_running_receiver(store, home):
    with Server(home / "s.duckdb") as server:
        assert server.post(export_of(spans_of(1, SECRET) + spans_of(2))).status == 200

        server.store.forget(trace_id(1), "r1")

        assert files_holding(home, SECRET) == []
        assert server.post(export_of(spans_of(3))).status == 200
        assert server.stop()[0] == 0
    assert files_holding(home, SECRET) == []
    assert run_ids(store) == [trace_id(2), trace_id(3), "r10", "r2"]
