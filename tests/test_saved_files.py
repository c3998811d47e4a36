"""Logs as users save them, cut them short and move them about."""

import gzip
import io
import json
import sys

import inspect_logs as inspect
import pytest
import swe_logs as swe
from new_stores import empty_store
from test_backends import jaeger
from test_tau2 import results, simulation
from traces import jsonl, rows, simple_run, write

import tracekit
from tracekit.formats._io import glance, packed

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

IMAGE = {"image": "sweb.eval.x86_64.acme_1776_cart-7:latest"}
TYPED = """{"task_id": "typed", "messages": [
  {"role": "user", "content": "When?"},
  {"role": "assistant", "content": "Noon."}
]}
"""


def mini(name, turns=2):
    steps = [each for n in range(turns) for each in (swe.fenced(f"ls {name} {n}"), swe.told("ok"))]
    return swe.mini(name, steps)


def swe_agent(name, turns=2):
    steps = [{"action": f"ls {n}", "response": name, "observation": "ok"} for n in range(turns)]
    config = {"problem_statement": {"id": name}}
    info = {"exit_status": "submitted"}
    fields = {"history": [], "info": info, "replay_config": config}
    return {"environment": "box", "trajectory": steps} | fields


def atif(name, turns=2):
    steps = [swe.step("agent", f"{name} {n}", ("ls", "ok")) for n in range(turns)]
    return swe.atif(swe.step("user", "Go."), *steps)


ONE_RUN_A_FILE = {"traj.json": mini, "traj": swe_agent, "json": atif}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder, other = tmp_path_factory.mktemp("saved"), tmp_path_factory.mktemp("other")
    skippable = b"\x50\x2a\x4d\x18\x04\x00\x00\x00\x00\x00\x00\x00"
    for name, pack in (
        ("gzip", gzip.compress),
        ("zstd", zstd.compress),
        ("pzstd", lambda data: skippable + zstd.compress(data)),
    ):
        archive = inspect.write_eval(other / name, inspect.header(name), [inspect.sample(1)])
        write(folder / f"{name}.eval.z", pack(archive.read_bytes()))
    write(folder / "typed.json", TYPED)
    write(folder / "wide.jsonl", jsonl(simple_run("wide")).encode("utf-16") + b"{")
    write(folder / "sweep" / "a.traj.json", mini("wide-results"))
    lists = json.dumps(swe.results(["wide-results"]))
    write(folder / "sweep" / "graded.json", lists.encode("utf-16"))
    events = [inspect.model([inspect.user("When?")], inspect.reply("Noon."), timestamp="soon")]
    sample = inspect.sample(1, events=events, started_at="2026/03/01 09:00:00 UTC")
    inspect.write_json(folder / "times.json", inspect.header("times"), [sample])
    joined = [inspect.header(name) | {"samples": [inspect.sample(1)]} for name in ("one", "two")]
    write(folder / "joined.json", jsonl(joined))
    write(folder / "page.json", json.dumps({"data": [jaeger(1), jaeger(2)]}, indent=1)[:-200])
    write(folder / "lists.json", json.dumps(json.loads(TYPED)["messages"]) + '\n{"reward": 1}')
    write(folder / "logs.zip", archive.read_bytes().replace(b"_journal", b"_journey"))
    unnamed = swe.mini(None, environment=IMAGE)
    write(folder / "renamed" / "download.json", unnamed)
    with empty_store() as store:
        store.ingest(folder)
        yield store


def of_file(store, name, columns, view="runs"):
    return rows(store, f"select {columns} from {view} where parse_filename(source) = '{name}'")


@pytest.mark.parametrize(
    ("name", "task", "outcome"),
    [
        ("gzip.eval.z", "gzip/1", "pass"),
        ("zstd.eval.z", "zstd/1", "pass"),
        ("pzstd.eval.z", "pzstd/1", "pass"),
        ("typed.json", "typed", "ungraded"),
        ("a.traj.json", "wide-results", "pass"),
        ("download.json", "acme__cart-7", "ungraded"),
    ],
)
def test_a_file_is_read_however_it_was_saved(saved, name, task, outcome):
    assert of_file(saved, name, "task, outcome") == [(task, outcome)]
    assert of_file(saved, name, "reason", "rejects") == []


def test_utf16_that_ends_inside_a_character_keeps_its_lines(saved):
    assert of_file(saved, "wide.jsonl", "events") == [(len(simple_run()),)]


def test_a_bad_time_is_named_and_costs_no_call(saved):
    columns = "llm_calls, input_tokens, broken_links, hour(started_at at time zone 'UTC')"
    assert of_file(saved, "times.json", columns) == [(1, 10, 0, 9)]
    query = "select count(*) from warnings where contains(detail, 'timestamp that is no time')"
    assert rows(saved, query) == [(1,)]


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("joined.json", "follows the end of the document"),
        ("page.json", "cut off"),
        ("lists.json", "outside the file's lists"),
    ],
)
def test_what_is_whole_is_kept_and_the_rest_is_named(saved, name, reason):
    assert of_file(saved, name, "llm_calls") == [(1,)]
    ((stated,),) = of_file(saved, name, "reason", "rejects")
    assert reason in stated


def test_an_archive_of_logs_is_to_be_unpacked(saved):
    ((reason,),) = of_file(saved, "logs.zip", "reason", "skipped_files")
    assert "unpack it" in reason


@pytest.mark.slow
def test_what_tells_a_huge_log_may_follow_its_bulk(monkeypatch, load, tmp_path):
    monkeypatch.setattr(glance, "_GLANCE_CHARS", 3000)
    monkeypatch.setattr("tracekit.formats._io.source.BLOCK_BYTES", 500)
    samples = [inspect.sample(n) for n in range(9)]
    write(tmp_path / "in" / "i.json", json.dumps({"samples": samples} | inspect.header()))
    sweep = results([simulation(name) for name in ("max_steps", *"abcdefgh")])
    write(tmp_path / "in" / "t.json", json.dumps(dict(sorted(sweep.items(), reverse=True))))
    sweep = results([simulation("checked", id=n, trial=n) for n in range(9)])
    write(tmp_path / "in" / "u.json", json.dumps(sweep, sort_keys=True))
    store = load(tmp_path / "in")
    query = "select parse_filename(source), model, count(*) from runs group by all order by 1"
    assert rows(store, query) == [
        (name, "acme/swift-1", 9) for name in ("i.json", "t.json", "u.json")
    ]
    query = "select count(*) from events where event_type = 'reference' and payload like '%listed%'"
    assert rows(store, query) == [(10,)]


@pytest.mark.slow
def test_a_cut_grown_or_moved_file_stays_one_run(tmp_path):
    def lay_out(place, name, turns, cut=False):
        for ending, build in ONE_RUN_A_FILE.items():
            text = json.dumps(build(name, turns), indent=1)
            last = f"ls {name} {turns - 1}" if build is mini else f"ls {turns - 1}"
            end = text.rfind(last if build is not atif else f"{name} {turns - 1}") if cut else None
            write(tmp_path / place / "sweep" / f"{name}.{ending}", text[:end])

    query = "select run_id, llm_calls, outcome from runs order by 1"
    with empty_store() as store:
        lay_out("first", "grown", 2)
        lay_out("first", "cut", 3, cut=True)
        lay_out("first", "early", 1, cut=True)
        assert store.ingest(tmp_path / "first").rejected == 6
        before = rows(store, query)
        assert [calls for _, calls, _ in before] == [2] * 6
        lay_out("first", "grown", 3)
        store.ingest(tmp_path / "first")
        for name in ("grown", "cut", "early"):
            lay_out("second", name, 3)
        for ending in ("traj", "json"):
            path = tmp_path / "second" / "sweep" / f"grown.{ending}"
            path.rename(path.with_name(f"copy of {ending}.json"))
        assert store.ingest(tmp_path / "second").rejected == 0
        after = rows(store, query)
    assert [row[1:] for row in after] == [(3, "ungraded")] * 9
    assert {row[0] for row in before} < {row[0] for row in after}


def test_whole_trials_that_open_alike_stay_apart(load, tmp_path):
    for turns in (2, 3):
        for ending, build in ONE_RUN_A_FILE.items():
            write(tmp_path / "in" / str(turns) / "sweep" / f"a.{ending}", build("a", turns))
    assert rows(
        load(tmp_path / "in"), "select llm_calls, count(*) from runs group by 1 order by 1"
    ) == [
        (2, 3),
        (3, 3),
    ]


@pytest.mark.slow
def test_a_trajectory_has_the_id_that_it_had_as_a_transcript(tmp_path):
    """Format version 1 read these files as transcripts, and named their runs so."""
    odd = mini("odd")
    odd["messages"][1]["content"] = "Cut in an emoji: \ud83d"
    write(tmp_path / "odd.traj.json", odd)
    write(tmp_path / "both.json", [mini("one"), mini("two")])
    with empty_store() as store:
        store.ingest(tmp_path, input_format="chat")
        assert store.ingest(tmp_path).superseded == 3
        assert rows(store, "select task from runs order by 1") == [("odd",), ("one",), ("two",)]


def test_a_named_format_makes_no_runs_of_side_files(tmp_path):
    swe.sweep(tmp_path / "mini", "a")
    write(tmp_path / "mini" / "notes.json", {"by": "me"})
    with empty_store() as store:
        for name in ("swe-agent", "atif", "inspect"):
            with pytest.raises(tracekit.TracekitError, match="No runs were found"):
                store.ingest(tmp_path, input_format=name)
        assert store.ingest(tmp_path, input_format="mini-swe-agent").rejected == 0
        assert rows(store, "select task from runs") == [("a",)]


def test_a_piped_trajectory_takes_no_verdict_from_the_working_folder(monkeypatch, tmp_path):
    write(tmp_path / "results.json", {"resolved": ["another"]})
    monkeypatch.chdir(tmp_path)
    piped = io.BytesIO(json.dumps(swe.mini(None)).encode())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped))
    with empty_store() as store:
        store.ingest("-")
        assert rows(store, "select task, outcome from runs") == [(None, "ungraded")]


@pytest.mark.slow
def test_a_bomb_is_refused_before_it_is_parsed(monkeypatch, tmp_path):
    monkeypatch.setattr(packed, "_ALWAYS_ALLOWED", 8 * 2**20)
    line = b'{"messages": [], "padding": "' + b" " * 2**18 + b'"}\n'
    write(tmp_path / "bomb.jsonl.gz", gzip.compress(line * 64))
    write(tmp_path / "bomb.jsonl.zst", zstd.compress(b"\n" * 2**24))
    write(tmp_path / "dense.jsonl.zst", zstd.compress(jsonl(simple_run()).encode() + b"\n" * 2**22))
    with empty_store() as store:
        store.ingest(tmp_path)
        assert rows(store, "select count(*) from rejects where reason like 'unpacks%'") == [(2,)]
        assert of_file(store, "dense.jsonl.zst", "events") == [(len(simple_run()),)]
        assert len(of_file(store, "bomb.jsonl.gz", "events")) <= 4


def test_a_missing_extra_keeps_no_other_file_out(monkeypatch, tmp_path):
    monkeypatch.delitem(sys.modules, "tracekit.formats._readers.otlp.protobuf", raising=False)
    monkeypatch.setitem(sys.modules, "opentelemetry.proto.trace.v1.trace_pb2", None)
    binary = write(tmp_path / "spans.pb", b"\n\x04\x12\x02\x12\x00")
    write(tmp_path / "typed.json", TYPED)
    with empty_store() as store:
        for _ in range(2):
            result = store.ingest(tmp_path)
            assert result.rejected == 1
            assert "`otel` extra" in result.messages[0]
        assert rows(store, "select task from runs") == [("typed",)]
        with pytest.raises(tracekit.TracekitError, match="`otel` extra"):
            store.ingest(binary)
