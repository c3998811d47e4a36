import gzip
import json
import os
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from shared_store import ingested
from traces import jsonl, rows, simple_run, snapshot, write_jsonl

import tracekit

RUN = simple_run()
TEXT = jsonl(RUN)
EVENT = {"event_id": "x", "event_type": "note", "metadata": {"run_id": "r1"}}


def counts(result):
    return result.new, result.already_there, result.skipped, result.rejected


def test_files_as_people_save_them_hold_the_same_events(empty, tmp_path):
    empty.ingest(write_jsonl(tmp_path / "clean.jsonl", RUN))
    half = len(RUN) // 2
    forms = {
        "bom-crlf.JSONL": ("\ufeff" + TEXT.replace("\n", "\r\n")).encode(),
        "cr.jsonl": TEXT.replace("\n", "\r").encode(),
        "blank.ndjson": ("\n \n" + TEXT.replace("\n", "\n\n")).encode(),
        "no last newline.jsonl": TEXT.rstrip().encode(),
        'it\'s [a] "b" *.jsonl': TEXT.encode(),
        "deep/er/zipped.JSONL.GZ": gzip.compress(TEXT.encode()),
        "joined.jsonl": f"\ufeff{jsonl(RUN[:half])}\ufeff{jsonl(RUN[half:])}".encode(),
        "powershell.jsonl": TEXT.encode("utf-16"),
        "array.json": json.dumps(RUN).encode(),
        "indented.json": json.dumps(RUN, indent=2, sort_keys=True).encode(),
        "jq.json": "\n".join(json.dumps(event, indent=1) for event in RUN).encode(),
        "no-extension": TEXT.encode(),
        os.fsdecode(b"caf\xe9.jsonl"): TEXT.encode(),
    }
    others = {
        "README.md": f"# Traces\nLike this:\n{json.dumps(EVENT)}\n".encode(),
        "config.json": b'{"retries": 3}',
        "summary.json": b'{"total": 3}',
        "chart.png": bytes(range(256)),
    }
    for name, data in (forms | others).items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_bytes(data)
    assert counts(empty.ingest(tmp_path / "in")) == (0, len(RUN) * len(forms), len(others), 0)


INSTANT = datetime(2026, 7, 6, 9, tzinfo=UTC)
EPOCH = int(INSTANT.timestamp())
SPELLINGS = [
    *("2026-07-06T09:00:00Z", "2026-07-06T09:00:00", "2026-07-06 09:00", "2026/07/06 09:00:00"),
    *("2026-07-06T11:00:00.000+02:00", "2026-07-06 04:00:00 -0500", "2026-07-06t09:00:00,0z"),
    *("20260706T090000Z", "Mon, 06 Jul 2026 09:00:00 GMT", "6 July 2026 09:00:00"),
    *(EPOCH, float(EPOCH), str(EPOCH), EPOCH * 10**3, EPOCH * 10**6, EPOCH * 10**9),
]


@ingested([EVENT | {"event_id": n, "timestamp": each} for n, each in enumerate(SPELLINGS)])
def test_spellings_of_one_instant(store):
    assert rows(store, "select timestamp, count(*) from events group by 1") == [
        (INSTANT, len(SPELLINGS))
    ]


@pytest.mark.slow
def test_no_offset_means_utc_in_any_local_zone(tmp_path):
    write_jsonl(tmp_path / "t.jsonl", [EVENT | {"timestamp": "1970-01-02T00:00:00"}])
    command = [sys.executable, "-m", "tracekit", "ingest", "t.jsonl"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"TZ": "Asia/Tokyo"}, check=True)
    store = tracekit.open(tmp_path / "tracekit.duckdb")
    assert rows(store, "select epoch(timestamp) from events") == [(86400,)]


def test_odd_ids_and_values_are_ordinary(empty, tmp_path):
    payload = {
        "nan": float("nan"),
        "big": 2**70,
        "cut": "a\ud83d",
        "whole": "😀",
        "path": "\\ud83d",
    }
    events = [
        EVENT | {"event_id": 1, "parent_event_id": float("nan"), "payload": payload},
        EVENT | {"event_id": "1.0", "parent_event_id": 1.0},
    ]
    assert counts(empty.ingest(write_jsonl(tmp_path / "t.jsonl", events))) == (2, 0, 0, 0)
    assert rows(empty, "select event_id, depth from event_tree order by 2") == [
        ("1", 0),
        ("1.0", 1),
    ]
    query = "select payload ->> ['nan', 'big', 'cut', 'whole', 'path'] from events where line = 1"
    assert rows(empty, query) == [(["NaN", str(2**70), "a\ufffd", "😀", "\\ud83d"],)]


@pytest.mark.slow
def test_ingesting_again_changes_nothing(empty, tmp_path):
    path = write_jsonl(tmp_path / "t.jsonl", [*RUN, RUN[0]])
    assert counts(empty.ingest(path)) == (len(RUN), 1, 0, 0)
    before = snapshot(empty)
    assert counts(empty.ingest(path)) == (0, len(RUN) + 1, 0, 0)
    path.touch()
    assert counts(empty.ingest(path, tmp_path)) == (0, len(RUN) + 1, 0, 0)
    assert snapshot(empty) == before


@pytest.mark.slow
def test_a_growing_file(empty, tmp_path):
    path = tmp_path / "t.jsonl"
    path.write_text(TEXT[: len(jsonl(RUN[:3])) + 20])
    result = empty.ingest(path)
    assert counts(result) == (3, 0, 0, 0)
    assert "t.jsonl:4: the last line is half-written" in result.messages[0]
    assert rows(empty, "select outcome from runs") == [("incomplete",)]
    path.write_text(TEXT)
    assert counts(empty.ingest(path)) == (len(RUN) - 3, 3, 0, 0)
    assert rows(empty, "select outcome from runs") == [("pass",)]


@pytest.mark.slow
def test_lines_with_no_run_id_make_one_run_a_file(empty, tmp_path):
    def anonymous(trace):
        return [event | {"metadata": {}} for event in trace]

    first = write_jsonl(tmp_path / "a.jsonl", anonymous(RUN)[:3])
    empty.ingest(first, write_jsonl(tmp_path / "b.jsonl", anonymous(simple_run(trial=2))))
    moved = write_jsonl(tmp_path / "moved" / "c.jsonl", anonymous(RUN))
    assert counts(empty.ingest(moved)) == (len(RUN) - 3, 3, 0, 0)
    assert rows(empty, "select events from runs") == [(len(RUN),)] * 2


@pytest.mark.slow
def test_bad_lines_are_kept_with_their_reason_until_mended(cli, tmp_path):
    def line(**changes):
        return json.dumps(EVENT | changes).encode()

    bad = {
        b"Trace of 6 July": "not valid JSON",
        b'{"event_id": "y", ': "not valid JSON",
        b"[1, 2]": "not a JSON object",
        line(event_id=None): "no event_id",
        line(event_type=""): "no event_type",
        line(event_id={"a": 1}): "an object or a list",
        line(payload="text"): "payload that is not an object",
        line(timestamp="06/07/2026 09:00"): "either way round",
        line(timestamp="soon"): "not a time",
        line().replace(b"note", b"caf\xe9"): "not UTF-8",
        line(payload={"a": 0}).replace(b"0", b"[" * 300 + b"]" * 300): "limit of 200 levels",
        json.dumps(RUN[1] | {"payload": {"name": "other"}}).encode(): "with other content",
    }
    path = tmp_path / "t.jsonl"
    titles, rest = list(bad)[:1], list(bad)[1:]
    path.write_bytes(b"\n".join([*titles, TEXT.encode().rstrip(), *rest, b""]))
    for _ in range(2):
        result = cli("ingest", path, status=1)
        assert f"{len(bad)} rejected" in result.stdout
        assert "t.jsonl:1: the line is not valid JSON" in result.stderr
    store = tracekit.open()
    rejects = rows(store, "select line, reason, raw from rejects order by line")
    assert [number for number, *_ in rejects] == [1, *range(len(RUN) + 2, len(RUN) + len(bad) + 1)]
    assert all(cause in reason for cause, (_, reason, _) in zip(bad.values(), rejects, strict=True))
    assert rejects[0][2] == "Trace of 6 July"
    assert json.loads(rejects[-1][2])["payload"] == {"name": "other"}
    assert rows(store, "select outcome, events from runs") == [("pass", len(RUN))]
    assert rows(store, "select name from agents") == [("solo",)]

    path.write_text(TEXT)
    cli("ingest", path)
    assert rows(store, "from rejects") == []


def test_the_same_event_id_in_two_runs_is_two_events(empty, tmp_path):
    result = empty.ingest(write_jsonl(tmp_path / "t.jsonl", [*RUN, *simple_run("r2")]))
    assert counts(result) == (2 * len(RUN), 0, 0, 0)


@pytest.mark.slow
def test_a_line_past_the_limit_is_refused_and_the_rest_stored(empty, tmp_path):
    path = tmp_path / "t.jsonl.gz"
    with gzip.open(path, "wt", compresslevel=1) as file:
        file.write(jsonl([RUN[0], EVENT | {"payload": {"text": "x" * 2**26}}, *RUN[1:]]))
    assert counts(empty.ingest(path)) == (len(RUN), 0, 0, 1)
    assert rows(empty, "select line, reason like '%64 MiB%', len(raw) from rejects") == [
        (2, True, 1000)
    ]
    assert rows(empty, "select max(line) from events") == [(len(RUN) + 1,)]


def test_damaged_containers_give_up_what_they_can(empty, tmp_path):
    (tmp_path / "cut.jsonl.gz").write_bytes(gzip.compress(TEXT.encode())[:-8])
    array = json.dumps([*simple_run("r2"), 5, EVENT], indent=1)
    (tmp_path / "cut.json").write_text(array[:-20])
    assert counts(empty.ingest(tmp_path))[0] == 2 * len(RUN)
    stray, cut, zipped = empty.sql("from rejects order by source, line")["reason"]
    assert "not a JSON object" in stray
    assert "cut off" in cut
    assert "damaged gzip" in zipped


def test_standard_input(cli):
    assert f"{len(RUN)} new events" in cli("ingest", "-", stdin=gzip.compress(TEXT.encode())).stdout
    assert "cut off" in cli("ingest", "-", stdin=TEXT + '{"event_id": "z', status=1).stderr


def test_what_cannot_be_ingested_says_why(cli, tmp_path):
    assert "No such file" in cli("ingest", "missing.jsonl", status=2).stderr
    assert "no files to ingest" in cli("ingest", ".", status=2).stderr
    (tmp_path / "notes.txt").write_text("hello\n")
    message = cli("ingest", "notes.txt", status=2).stderr
    assert all(name in message for name in ("no known format", "events", "otlp", "chat"))
    assert "no input format 'xml'" in cli("ingest", ".", "--input-format", "xml", status=2).stderr
    assert "KEY=VALUE" in cli("ingest", ".", "--label", "x", status=2).stderr
    forced = cli("ingest", "notes.txt", "--input-format", "events", status=1)
    assert "notes.txt:1" in forced.stderr


def nested(innermost):
    def line(name, levels):
        value = "[" * (levels - 2) + innermost + "]" * (levels - 2)
        payload = f'{{"text": "{"[{" * 300}", "value": {value}}}'
        return f'{{"event_id": "{name}", "event_type": "remark", "payload": {payload}}}\n'

    return {"t.jsonl": line("a", 3) + line("b", 200) + line("c", 201)}


@ingested(rejected=1)
@pytest.mark.parametrize("trace", [nested('"]]]"'), nested("NaN")], ids=["text", "NaN"])
def test_nesting_is_refused_from_level_201_whatever_the_strings_hold(store, trace):
    assert rows(store, "select event_id from events order by 1") == [("a",), ("b",)]
    assert rows(store, "select line, reason like 'nests deeper%' from rejects") == [(3, True)]
