"""The extension point: plug-ins, the run builder, and reading a run again."""

import gzip
import io
import json
import os
import re
import subprocess
import sys
import zipfile

import pytest
from new_stores import empty_store
from traces import ROOT, jsonl, rows, simple_run, snapshot, write_jsonl

import tracekit
from tracekit.formats import Format, Usage
from tracekit.formats._readers import dispatch, registry

PAGE = (ROOT / "docs" / "formats.md").read_text(encoding="utf-8")


def block(language):
    return re.search(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)[1]


def command(folder, *arguments):
    path = os.pathsep.join(filter(None, [str(folder / "site"), os.environ.get("PYTHONPATH")]))
    return subprocess.run(
        [sys.executable, "-m", "tracekit", *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )


@pytest.mark.slow
def test_the_manuals_reader_installs_and_reads_beside_broken_ones(tmp_path):
    (tmp_path / "plugin").mkdir()
    (tmp_path / "plugin" / "quizlog.py").write_text(block("python"))
    (tmp_path / "plugin" / "pyproject.toml").write_text(block("toml"))
    (tmp_path / "quiz.json").write_text(block("json"))
    install = ["pip", "install", "-q", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run(
        [sys.executable, "-m", *install, "--target", "site", "./plugin"], cwd=tmp_path, check=True
    )
    broken = tmp_path / "site" / "broken-1.dist-info"
    broken.mkdir()
    (broken / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (broken / "entry_points.txt").write_text(
        "[tracekit.formats]\nabsent = nowhere:FORMAT\nwrong = os:sep\n"
        "touchy = odd:TOUCHY\nfuture = odd:FUTURE\n"
    )
    (tmp_path / "site" / "odd.py").write_text(
        "from tracekit.formats import Format\n"
        "TOUCHY = Format('a-touchy', '', lambda log: log.first['nothing'], print)\n"
        "FUTURE = Format('future', '', bool, print, interface=99)\n"
    )

    listed = json.loads(command(tmp_path, "formats", "--format", "json").stdout)
    problems = {row["name"]: row["problem"] for row in listed}
    assert problems["quizlog"] is problems["events"] is None
    assert "nowhere" in problems["absent"]
    assert "no tracekit.formats.Format" in problems["wrong"]
    assert "newer tracekit" in problems["future"]

    ingested = command(tmp_path, "ingest", "quiz.json")
    assert ingested.returncode == 0, ingested.stderr
    assert "absent of broken" in ingested.stderr
    assert "Not understood: a step of the type sketch" in ingested.stderr
    query = """select task, trial, architecture, outcome, llm_calls, tool_calls, tokens, reason
        from runs order by task"""
    assert rows(tracekit.open(tmp_path / "tracekit.duckdb"), query) == [
        ("capital", 1, "house-7b", "fail", 1, 0, 23, "Expected Canberra."),
        ("sum", 1, "house-7b", "pass", 2, 1, 82, None),
    ]


@pytest.fixture
def plug(monkeypatch):
    """Puts a reader of files that start with {"diary": ...} before the built-in ones."""
    built_in = registry.formats()

    def plug(read, **options):
        own = Format("diary", "", lambda log: "diary" in log.first, read, **options)
        monkeypatch.setattr(dispatch, "formats", lambda: [own, *built_in])

    return plug


@pytest.fixture
def store(empty):
    return empty


def diary(log, runs):
    header, *turns = log.records()
    with runs.run(identity=header["diary"], task="chores") as run:
        agent = run.agent()
        for turn in turns:
            agent.model_call(turn["said"], usage=Usage(10, turn["tokens"]), at=turn["at"])
        if verdict := log.neighbour("verdict.json"):
            run.grade(verdict.document()["ok"])


def write_diary(path, *tokens):
    turns = [{"said": "Hm.", "tokens": each, "at": 1e9 + n} for n, each in enumerate(tokens)]
    return write_jsonl(path, [{"diary": "monday"}, *turns])


@pytest.mark.slow
def test_a_log_that_grows_replaces_its_run_and_an_earlier_copy_takes_nothing_away(
    plug, store, tmp_path
):
    plug(diary)
    store.ingest(write_diary(tmp_path / "d.jsonl", 1), labels={"week": "one"})
    grown = store.ingest(write_diary(tmp_path / "d.jsonl", 7, 5))
    assert (grown.superseded, grown.rejected) == (1, 0)
    assert "Runs updated" in grown.messages[0]
    earlier = store.ingest(write_diary(tmp_path / "old" / "d.jsonl", 1))
    assert (earlier.new, earlier.superseded, earlier.rejected) == (0, 0, 0)
    query = "select llm_calls, output_tokens, labels ->> 'week', broken_links from runs"
    assert rows(store, query) == [(2, 12, "one", 0)]
    with empty_store() as at_once:
        at_once.ingest(tmp_path, labels={"week": "one"})
        assert snapshot(at_once) == snapshot(store)


@pytest.mark.slow
def test_a_neighbour_that_appears_or_changes_has_the_log_read_again(plug, store, tmp_path):
    plug(diary)
    write_diary(tmp_path / "d.jsonl", 1)
    for verdict, outcome in ((None, "ungraded"), ("true", "pass"), ("false", "fail")):
        if verdict:
            (tmp_path / "verdict.json").write_text(f'{{"ok": {verdict}}}')
        for _ in range(2):
            assert store.ingest(tmp_path).skipped == 0
            assert rows(store, "select outcome from runs") == [(outcome,)]


@pytest.mark.slow
def test_a_newer_reader_supersedes_and_keeps_ids_labels_and_grades(plug, store, tmp_path):
    def hasty(log, runs):
        with runs.run(identity="monday") as run:
            for _ in range(3):
                run.agent().model_call("Hm.")

    path = write_diary(tmp_path / "d.jsonl", 4)
    (tmp_path / "grades.csv").write_text("trace_file,passed\nd.jsonl,true\n")
    plug(hasty)
    store.ingest(tmp_path, labels={"week": "one"})
    ((run_id,),) = rows(store, "select run_id from runs")
    plug(diary, version=2)
    result = store.ingest(path.rename(tmp_path / "moved.jsonl"))
    assert (result.superseded, result.rejected) == (1, 0)
    assert "superseded" in result.messages[0]
    query = "select run_id, llm_calls, outcome, labels ->> 'week' from runs"
    assert rows(store, query) == [(run_id, 1, "pass", "one")]


@pytest.mark.slow
def test_a_format_may_claim_a_folder(plug, store, tmp_path):
    def read(folder, runs):
        with runs.run(identity=folder.name) as run:
            agent = run.agent()
            for page in folder.listing():
                agent.model_call(page.document()["diary"])

    plug(read, home=lambda log: log.neighbour("."))
    for pages in (2, 3):
        for page in range(pages):
            write_jsonl(tmp_path / "monday" / f"{page}.json", [{"diary": f"Page {page}."}])
        store.ingest(tmp_path)
        assert rows(store, "select llm_calls, source from runs") == [
            (pages, str(tmp_path / "monday"))
        ]


def test_equal_keys_in_two_logs_are_two_runs_and_a_fault_costs_one_run(plug, store, tmp_path):
    def read(log, runs):
        for sample in log.items("samples"):
            with runs.run(sample["id"], task=sample["id"]) as run:
                run.agent().model_call(sample["answer"])

    plug(read)
    samples = [{"id": 1, "answer": "a"}, {"id": 2}, {"id": 3, "answer": "c"}]
    write_jsonl(tmp_path / "a.json", [{"diary": "a", "samples": samples}])
    (tmp_path / "b.json").write_text(json.dumps({"diary": "b", "samples": samples})[:-8])
    store.ingest(tmp_path)
    assert rows(store, "select task from runs order by 1") == [("1",), ("1",), ("3",)]
    reasons = store.sql("from rejects order by reason")["reason"]
    assert list(reasons[:2]) == ["lacks the field 'answer', in the run 2"] * 2
    assert "cut off" in reasons[2]


def test_judges_totals_and_unread_actions(plug, store, tmp_path):
    def read(log, runs):
        with runs.run(task="totals") as run:
            run.agent().model_call("Done.")
            run.aside("judge", "rubric").model_call("Fine.", usage=Usage(900, 9, cost_usd=0.5))
            run.totals(Usage(100, 7, cost_usd=0.25))
            run.grade(True, scorer="first")
            run.grade(False, scorer="second", decides=False)
        for task in ("read", "unread"):
            with runs.run(task=task, prompt="Refund order 62.") as run:
                run.agent().model_call("I have refunded order 62.")
                if task == "unread":
                    run.unread("a block of code", actions=True)

    plug(read)
    store.ingest(write_jsonl(tmp_path / "d.jsonl", [{"diary": 1}]))
    query = "select llm_calls, tokens, cost_usd, outcome from runs where task = 'totals'"
    assert rows(store, query) == [(1, 107, 0.25, "pass")]
    assert rows(store, "select party, name, input_tokens, cost_usd from side_calls") == [
        ("judge", "rubric", 900, 0.5)
    ]
    assert rows(store, "select scorer, passed from grades order by seq") == [
        ("first", True),
        ("second", False),
    ]
    assert rows(store, "select task, kind from findings join runs using (run_id)") == [
        ("read", "phantom_action")
    ]


@pytest.mark.slow
def test_an_oversized_or_broken_item_of_an_array_costs_only_itself(store, tmp_path):
    first, *rest = map(json.dumps, simple_run())
    huge = json.dumps({"event_id": "x", "text": 'a"}' * 2**24 + "b"})
    with gzip.open(tmp_path / "t.json.gz", "wt", compresslevel=1) as file:
        file.write("[\n" + ",\n".join([first, huge, '{"event_id": oops}', *rest]) + "]")
    assert store.ingest(tmp_path).new == 1 + len(rest)
    assert rows(store, "select line, reason like '%64 MiB%' from rejects order by line") == [
        (3, True),
        (4, False),
    ]


def test_an_archive_past_the_limit_is_refused(monkeypatch, store, tmp_path):
    def read(log, runs):
        with log.archive() as members:
            for member in members:
                with runs.run(identity=member.name) as run:
                    run.agent().model_call(member.text()[:9])

    own = Format("zipped", "", lambda log: log.start.startswith(b"PK"), read)
    monkeypatch.setattr(dispatch, "formats", lambda: [own])
    for name, stated in (("small", 0), ("bomb", 3 * 2**30)):
        with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
            archive.writestr(name, "Hello.")
            archive.infolist()[0].file_size += stated
        (tmp_path / name).write_bytes(data.getvalue())
    store.ingest(tmp_path)
    assert rows(store, "select final_output from runs") == [("Hello.",)]
    assert "limit of 2 GiB" in store.sql("from rejects")["reason"].item()


@pytest.mark.slow
def test_skipped_files_are_named_on_screen_and_in_sql_until_mended(cli, tmp_path):
    write_jsonl(tmp_path / "in" / "good.jsonl", simple_run())
    for number in range(15):
        write_jsonl(tmp_path / "in" / f"trial_{number:02}.jsonl", [{"step": 1, "said": "Hi."}])
    for name in ("ingest", "report"):
        said = cli(name, "in").stderr
        assert "trial_00.jsonl is JSON in no known format (its first record has step, said)" in said
        assert "5 more" in said
    (tmp_path / "in" / "trial_14.jsonl").write_text(jsonl(simple_run("r2")))
    assert "14 files skipped" in cli("ingest", "in").stdout
    assert len(tracekit.open().sql("from skipped_files")) == 14


def test_a_newcomers_mistakes_are_named_and_cost_nothing_else(plug, store, tmp_path):
    def yielding(runs):
        with runs.run(task="yielded") as run:
            run.agent().model_call("Hm.")
        yield run

    def building(use):
        def read(runs):
            with runs.run() as run:
                use(run)

        return read

    readers = {
        "yields": yielding,
        "idle": lambda runs: runs.run(task="no with"),
        "exits": lambda runs: sys.exit("Enough."),
        "usage": building(lambda run: run.agent().model_call(usage={"input": 3})),
        "verdict": building(lambda run: run.grade("no")),
    }
    plug(lambda log, runs: readers[log.first["diary"]](runs), home=lambda log: log.path.parent)
    for name in readers:
        write_jsonl(tmp_path / name, [{"diary": name}])
    assert "`home` must give a Log" in " ".join(store.ingest(tmp_path).messages)
    assert rows(store, "select task from runs") == [("yielded",)]
    assert rows(store, "select parse_filename(source), reason from skipped_files") == [
        ("idle", "was read as diary, and gave no runs")
    ]
    reasons = store.sql("from rejects order by source")["reason"]
    for reason, cause in zip(reasons, ("Enough.", "Give a Usage", "True, False"), strict=True):
        assert "fail at test_formats.py:" in reason
        assert cause in reason


@pytest.mark.slow
def test_runs_with_keys_are_not_doubled_when_their_document_is_finished(plug, store, tmp_path):
    def read(log, runs):
        for sample in log.items("samples"):
            with runs.run(sample["id"], task=sample["id"]) as run:
                run.agent().model_call("Hm.")

    plug(read)
    text = json.dumps({"diary": "a", "samples": [{"id": n} for n in range(3)]})
    for end in (-6, None):
        (tmp_path / "a.json").write_text(text[:end])
        store.ingest(tmp_path)
    assert rows(store, "select task from runs order by 1") == [("0",), ("1",), ("2",)]


def test_a_reader_of_bytes_hears_of_a_damaged_stream(plug, store, tmp_path):
    def read(log, runs):
        with log.open() as stream, runs.run() as run:
            run.agent().model_call(stream.read().decode())

    plug(read)
    (tmp_path / "d.json.gz").write_bytes(gzip.compress(b'{"diary": 1}\n')[:-4])
    assert "damaged gzip" in store.ingest(tmp_path).messages[0]


def test_the_built_in_readers_touch_nothing_private():
    folder = ROOT / "tracekit" / "formats" / "_readers"
    readers = [path for path in folder.rglob("*.py") if path.name != "dispatch.py"]
    assert len(readers) > 20
    for path in readers:
        text = path.read_text(encoding="utf-8")
        assert not re.search(r"(?<![\w.])(log|file|runs|run|agent)\._[a-z]", text), path
