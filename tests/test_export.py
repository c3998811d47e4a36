"""What an export holds, and that it ingests back into an equal store."""

import json
import shutil
from pathlib import Path

import duckdb
import jsonschema
import polars as pl
import pytest
from new_stores import empty_file, empty_store
from shared_store import ingested
from traces import ROOT, SAMPLES, Trace, jsonl, rows, simple_run, snapshot, write_jsonl

import tracekit

FORMATS = ["parquet", "jsonl"]
MANIFEST = "tracekit-export.json"
NOTES = "select kind, source, run_id, subject, body from _notes order by note_id"
ODD_TEXT = 'quote " comma , tab \t newline \n null \0 separator \u2028 back\\slash 🙂'
SPEC = """
[task.t1]
[[task.t1.expect]]
tool = "absent"
"""


def everything(store):
    return snapshot(store, leave_out=()), rows(store, NOTES)


def regrade(store, path, passed):
    path.write_text(f"run_id,passed\nr1,{passed}\n")
    store.ingest(grades=path)


def outcome(store):
    return rows(store, "select outcome from runs where run_id = 'r1'")[0][0]


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    """A store with one of everything that an export must keep, and an export in each format."""
    home = tmp_path_factory.mktemp("it's [odd] *")
    traces = home / "traces"
    write_jsonl(traces / "one.jsonl", simple_run("r1", passed=None))
    shutil.copy(traces / "one.jsonl", traces / "zcopy.jsonl")
    odd = simple_run("odd", passed=None, prompt=ODD_TEXT, nothing=None, big=2**70, fraction=0.1)
    odd[1] |= {"host": {"name": "a", "zone": None}, "timestamp": "2026-01-01T00:00:01.123456Z"}
    write_jsonl(traces / "odd.jsonl", odd)
    for name in ("nameless-a", "nameless-b"):
        # With no run id and no times, only its file and its lines say what each run is.
        events = simple_run(prompt=name, task="t2")
        write_jsonl(
            traces / f"{name}.jsonl",
            [each | {"metadata": {"host": None}, "timestamp": None} for each in events],
        )
    (traces / "bad.jsonl").write_bytes(jsonl(simple_run("r2")).encode() + b"{oops}\n\xff\n")
    (traces / "tasks.toml").write_text(SPEC)
    (traces / "grades.csv").write_text("trace_file,score,judge\nzcopy.jsonl,0.5,j1\n")
    (home / "prices.toml").write_text("[model.m]\ninput = 100_000\noutput = 200_000\n")
    store = empty_file(home / "full.duckdb")
    store.ingest(traces, labels={"prompt": "v2"}, prices=home / "prices.toml")
    for passed in (True, False, True):
        regrade(store, home / "regraded.csv", passed)
    for file_format in FORMATS:
        store.export(home / file_format, format=file_format)
    return home


@pytest.fixture(scope="module")
def expected(full):
    return everything(tracekit.open(full / "full.duckdb"))


@pytest.fixture
def copy_of(full, tmp_path):
    return lambda name: Path(shutil.copytree(full / name, tmp_path / name))


@pytest.mark.slow
@pytest.mark.parametrize("file_format", FORMATS)
def test_an_export_ingests_back_into_an_equal_store(full, expected, file_format):
    with empty_store() as store:
        result = store.ingest(full / file_format)

        assert (result.new, result.rejected) == (38, 0)
        assert everything(store) == expected
        assert rows(
            store,
            "select run_id, outcome, score, cost_usd, labels, parse_filename(source) from runs "
            "where run_id in ('r1', 'odd') order by run_id",
        ) == [
            ("odd", "fail", None, 2.0, '{"prompt":"v2"}', "odd.jsonl"),
            ("r1", "pass", 0.5, 2.0, '{"judge":"j1","prompt":"v2"}', "one.jsonl"),
        ]
        assert rows(store, "select line from rejects order by line") == [(9,), (10,)]

        # As a shell would expand DIR/*.
        again = store.ingest((full / file_format).iterdir())

        assert (again.new, again.already_there, again.rejected) == (0, 38, 0)
        assert everything(store) == expected


@pytest.mark.slow
@pytest.mark.parametrize("file_format", FORMATS)
def test_an_export_changes_nothing_in_the_store_it_came_from(full, expected, tmp_path, file_format):
    store = tracekit.open(shutil.copy(full / "full.duckdb", tmp_path))

    store.ingest(full / file_format)
    assert everything(store) == expected

    regrade(store, full / "regraded.csv", False)
    store.ingest(full / file_format)
    assert outcome(store) == "fail"


@pytest.mark.slow
@pytest.mark.parametrize("file_format", FORMATS)
def test_an_export_is_read_in_place(full, expected, file_format):
    store = tracekit.open(full / file_format)
    types = "select table_name, column_name, data_type, comment from duckdb_columns() "
    types += "where comment is not null order by all"

    assert rows(store, types) == rows(tracekit.open(full / "full.duckdb"), types)
    assert sorted(rows(store, "from runs"), key=repr) == expected[0]["runs"]


@pytest.mark.slow
@ingested(simple_run(passed=None))
def test_later_exports_carry_a_verdict_that_changes_back(store, load, tmp_path):
    follower = load(simple_run("other"))
    seen = []
    for passed in (True, False, True):
        regrade(store, tmp_path / "regraded.csv", passed)
        store.export(tmp_path / "out")
        follower.ingest(tmp_path / "out")
        seen.append(outcome(follower))

    assert seen == ["pass", "fail", "pass"]


@pytest.mark.slow
@ingested(simple_run(passed=None))
def test_an_older_verdict_in_an_export_does_not_outrank_its_last(store, load, tmp_path):
    other = load(simple_run(passed=None))
    for each, passed in ((store, True), (store, False), (other, False)):
        regrade(each, tmp_path / "regraded.csv", passed)
    store.export(tmp_path / "out")

    other.ingest(tmp_path / "out")

    assert outcome(other) == "fail"


@ingested(simple_run(prompt="Another task."))
def test_an_exported_event_that_contradicts_the_store_is_rejected(store_file, store, tmp_path):
    tracekit.open(store_file).export(tmp_path / "out")

    result = store.ingest(tmp_path / "out", labels={"from": "backup"})

    assert (result.new, result.already_there, result.rejected) == (0, 7, 1)
    assert "t.jsonl:1: the line reuses the id of event e0" in result.messages[0]
    assert rows(store, "select labels from runs") == [('{"from":"backup"}',)]


def test_each_view_is_plain_parquet(copy_of, expected):
    folder = copy_of("parquet")
    for view, view_rows in expected[0].items():
        frame = pl.read_parquet(f"{folder}/{view}/*.parquet")
        counted = duckdb.sql(f"select count(*) from read_parquet('{folder}/{view}/*.parquet')")

        assert counted.fetchall() == [(len(view_rows),)]
        if view == "events":
            frame = frame.select(pl.exclude("seq", "extra"), "extra")
        assert sorted(frame.rows(), key=repr) == view_rows, view


def test_the_events_file_is_a_trace_by_itself(full, load):
    store, origin = load(full / "jsonl" / "events.jsonl"), tracekit.open(full / "full.duckdb")
    events = "select run_id, event_id, parent_event_id, timestamp, payload, extra from events"
    runs = "select run_id, events, llm_calls, tool_calls, duration_s from runs"

    for query in (events, runs):
        assert rows(store, f"{query} order by all") == rows(origin, f"{query} order by all")
    assert store.runs().height == 5


@ingested({path.name: path.read_bytes() for path in SAMPLES.glob("*-001-*.jsonl")})
def test_exported_lines_follow_the_event_schema(store, tmp_path):
    store.export(tmp_path / "out", format="jsonl")
    schema = json.loads((ROOT / "schemas" / "event.schema.json").read_text())
    validator = jsonschema.Draft202012Validator(schema)
    lines = (tmp_path / "out" / "events.jsonl").read_text().splitlines()

    assert len(lines) > 100
    for line in lines:
        validator.validate(json.loads(line))


def test_views_from_other_sql_are_derived_again(copy_of, expected):
    folder = copy_of("parquet")
    manifest = json.loads((folder / MANIFEST).read_text())
    # That release had no `runs`.
    shutil.rmtree(folder / "runs")
    manifest["files"].remove("runs/part-00000.parquet")
    del manifest["sizes"]["runs"]
    (folder / MANIFEST).write_text(json.dumps(manifest | {"derived_from": "an earlier release"}))

    assert sorted(rows(tracekit.open(folder), "from runs"), key=repr) == expected[0]["runs"]


def test_an_export_of_format_version_1_still_opens(tmp_path):
    """Written out by hand. A change of format keeps this passing."""
    event = {"event_id": "e0", "parent_event_id": None, "event_type": "run_start"}
    event |= {"timestamp": "2026-01-01T00:00:00.000000Z", "payload": {"task": "t"}}
    place = {"run_id": "r1", "event_id": "e0", "seq": None, "given_metadata": None, "extra": None}
    note = {"note_id": 1, "kind": "grade", "source": "g.csv", "run_id": "r1", "subject": None}
    tables = {
        "events": event | {"metadata": {"run_id": "r1"}},
        "_places": place | {"source": "a.jsonl", "line": 7},
        "_notes": note | {"body": {"passed": True}},
        "rejects": {"source": "a.jsonl", "line": 8, "reason": "is not valid JSON", "raw": "{"},
    }
    for name, record in tables.items():
        write_jsonl(tmp_path / f"{name}.jsonl", [record])
    manifest = {"format_version": 1, "file_format": "jsonl", "finished": True, "derived_from": "x"}
    manifest |= {"files": [f"{name}.jsonl" for name in tables], "rows": dict.fromkeys(tables, 1)}
    (tmp_path / MANIFEST).write_text(json.dumps(manifest | {"sizes": {}, "json_columns": {}}))

    query = "select runs.task, outcome, source, raw from runs join rejects using (source)"
    assert rows(tracekit.open(tmp_path), query) == [("t", "pass", "a.jsonl", "{")]


@pytest.mark.parametrize("file_format", FORMATS)
def test_an_empty_store_exports(tmp_path, file_format):
    with tracekit.open(":memory:") as store:
        store.export(tmp_path / "out", format=file_format)

        assert store.ingest(tmp_path / "out").new == 0
    assert tracekit.open(tmp_path / "out").runs().height == 0


@pytest.mark.slow
def test_an_export_can_be_written_over_itself(copy_of, expected):
    store = tracekit.open(folder := copy_of("jsonl"))

    store.export(folder)

    assert everything(store) == expected


def test_converted_line_ends_do_no_harm(copy_of, expected):
    for file in (folder := copy_of("jsonl")).iterdir():
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))

    assert sorted(rows(tracekit.open(folder), "from events"), key=repr) == expected[0]["events"]


@pytest.mark.slow
def test_a_payload_of_many_megabytes_survives(load, tmp_path):
    trace = Trace(prompt="x" * 20_000_000)
    load(trace).export(tmp_path / "out", format="jsonl")

    store = load(tmp_path / "out")

    assert rows(store, "select length(payload ->> 'task_prompt') from events") == [(20_000_000,)]


@pytest.mark.slow
@pytest.mark.parametrize("file_format", FORMATS)
def test_real_traces_come_back_equal(corpus, tmp_path, file_format):
    with empty_store() as origin, empty_store() as store:
        origin.ingest(corpus, tasks=corpus / "agent-arena.tasks.toml")
        origin.export(tmp_path / "out", format=file_format)

        assert store.ingest(tmp_path / "out").new > 5000
        assert everything(store) == everything(origin)
