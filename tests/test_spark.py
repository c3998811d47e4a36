import gzip
import json
import os
import random
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import polars as pl
import pytest
from new_stores import empty_store
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData
from traces import SAMPLES, jsonl, rows, simple_run, snapshot, write_jsonl

import tracekit
from tracekit import TracekitError
from tracekit._spark import delivery

pytestmark = pytest.mark.slow

# Hadoop's view of a local folder: to the job it is as foreign as HDFS, and it needs no server.
REMOTE = "viewfs://cluster"
NOTES = "select kind, source, run_id, subject, body from _notes order by all"


@pytest.fixture
def session(tmp_path, monkeypatch):
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Spark needs Java 17 or later")
    from tracekit._spark.session import spark_session

    monkeypatch.delenv("SPARK_LOCAL_IP", raising=False)
    with spark_session("local[2]") as session:
        session.conf.set(f"fs.viewfs.mounttable.cluster.link.{tmp_path}", tmp_path.as_uri())
        yield session


def nameless(prompt):
    return [event | {"metadata": {}} for event in simple_run(prompt=prompt, passed=None)]


def spans(trace_id):
    span = {
        "trace_id": bytes([trace_id]) * 16,
        "span_id": b"\n" * 8,
        "start_time_unix_nano": 10**18,
    }
    span |= {"attributes": [{"key": "gen_ai.operation.name", "value": {"string_value": "chat"}}]}
    return TracesData(resource_spans=[{"scope_spans": [{"spans": [span]}]}]).SerializeToString()


def write_traces(folder):
    """Every format, and every way in which one file's meaning depends on another."""
    lines = [line for path in sorted(SAMPLES.glob("*.jsonl")) for line in path.open("rb")]
    random.Random(7).shuffle(lines)
    conflicting = simple_run("r1", prompt="Another task.", passed=None)
    chat = {"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant"}], "reward": 1}
    span = {"traceId": "ab" * 16, "spanId": "cd" * 8, "startTimeUnixNano": 10**18}
    bad = b'{oops}\r\n\n{"event_id": "\xff"}\n{"event_id": "x"}\n'
    files = {
        "split/0.jsonl": b"\xef\xbb\xbf" + b"".join(lines[0::3]) + bad + b'{"event_id": "cut\n',
        "split/1 [of 3] 100%.jsonl.gz": gzip.compress(b"".join(lines[1::3]) + bad),
        "split/2.jsonl": b"".join(lines[2::3]) + b'{"event_id": "half',
        "a/one.jsonl": jsonl(simple_run("r1", passed=None)),
        "a/two.jsonl": jsonl(simple_run("r2", passed=None)),
        "a/twin.jsonl": jsonl(simple_run("r3")),
        "a/grades.csv": "trace_file,passed\ncopy.jsonl,true\ncopy.jsonl,maybe\n",
        "a/copy.jsonl": jsonl(simple_run("r4", passed=None)),
        "a/a-original.jsonl": jsonl(simple_run("r4", passed=None)),
        "b/conflict.jsonl": jsonl(conflicting),
        "b/two.jsonl": jsonl(simple_run("r2", passed=None)),
        "b/twin.jsonl": jsonl(simple_run("r5")),
        "c/summary.json": json.dumps({"runs": [{"run_id": "r5", "grade": {"passed": False}}]}),
        "c/tasks.toml": '[[task.t1.expect]]\ntool = "absent"\n',
        "nameless-1.jsonl": jsonl(nameless("One") + simple_run("r6", prompt="x" * 5000)),
        "nameless-2.json": json.dumps(nameless("Two" * 2000), indent=2),
        "chat.jsonl": jsonl([chat, chat]),
        "spans.json": jsonl([{"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}]),
        "spans.pb": b"".join(map(spans, range(1, 60))),
        "utf-16.jsonl": jsonl(simple_run("r7", prompt="y" * 3000)).encode("utf-16"),
        "damaged.jsonl.gz": gzip.compress(jsonl(simple_run("r8")).encode())[:-6],
        "summary.json": '{"from": "another tool"}',
        "README.md": "Not a trace.",
        "empty.jsonl": "",
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def comparable(value):
    """Sums of floats depend on their order, and remote files have a longer name."""
    if isinstance(value, dict):
        return {key: comparable(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [comparable(each) for each in value]
    if isinstance(value, str):
        return value.replace(REMOTE, "").replace(f"{Path.cwd()}/", "")
    return round(value, 9) if isinstance(value, float) else value


def everything(store):
    taken = snapshot(store, leave_out=()) | {"_notes": rows(store, NOTES)}
    return {view: sorted(each, key=repr) for view, each in comparable(taken).items()}


def test_spark_gives_what_one_machine_gives(session, cli, tmp_path, monkeypatch, subtests):
    """One test, so that the suite starts one Spark however its tests are spread over workers."""
    write_traces(traces := tmp_path / "traces")
    prices, grades = tmp_path / "prices.toml", tmp_path / "judged" / "bare-names.csv"
    prices.write_text("[model.m]\ninput = 100_000\noutput = 200_000\n")
    grades.parent.mkdir()
    grades.write_text("trace_file,passed\ntwo.jsonl,true\ntwin.jsonl,false\nabsent.jsonl,true\n")
    one_machine = tracekit.open("tracekit.duckdb")
    ingested = one_machine.ingest(traces, labels={"prompt": "v2"}, grades=grades, prices=prices)
    one_machine.export("exported")
    expected = everything(one_machine)

    with subtests.test("Spark is on loopback"):
        executors = session.sparkContext._jsc.statusTracker().getExecutorInfos()
        assert [executor.host() for executor in executors] == ["127.0.0.1"]

    with subtests.test("local files, through the command"):
        options = ("--label", "prompt=v2", "--grades", grades, "--prices", prices, "--shards", 3)
        ran = cli("spark", traces, "--out", "out [1]", "--master", "local[2]", *options, status=1)

        assert ran.stdout == (
            f"Wrote {ingested.new:,} events to out [1]: "
            "20 repeated, 2 files skipped, 11 rejected.\n"
        )
        assert everything(store := tracekit.open("out [1]")) == expected
        assert rows(
            store, "select run_id, outcome from runs where run_id like 'r_' order by 1"
        ) == [
            *(("r1", "fail"), ("r2", "pass"), ("r3", "pass"), ("r4", "pass")),
            *(("r5", "fail"), ("r6", "pass"), ("r7", "pass"), ("r8", "pass")),
        ]
        assert rows(store, "select count(*) = count(distinct note_id) from _notes") == [(True,)]

    with subtests.test("the layout of export"):
        out, exported = tmp_path / "out [1]", tmp_path / "exported"
        assert {path.name for path in out.iterdir()} == {path.name for path in exported.iterdir()}
        assert len(list((out / "runs").iterdir())) == 3
        for folder in filter(Path.is_dir, exported.iterdir()):
            ours = pl.read_parquet(list((out / folder.name).iterdir()), glob=False)
            theirs = pl.read_parquet(folder / "*.parquet")
            assert (ours.schema, ours.height) == (theirs.schema, theirs.height), folder.name

    with subtests.test("commands read the folder"):
        failed = "7a92624ae748"
        for command in (
            ("report",),
            ("compare", "single_agent", "peer_to_peer"),
            ("failures",),
            ("explain", failed),
            ("tree", failed),
            ("sql", "select count(*), max(payload ->> 'task') from events"),
        ):
            assert cli(*command, "--db", "out [1]").stdout == cli(*command).stdout != ""

    with subtests.test("the folder ingests back"), empty_store() as store:
        assert store.ingest("out [1]").new == ingested.new
        assert everything(store) == expected

    with subtests.test("another file system, over the earlier output"):
        # So that the larger files arrive line by line.
        monkeypatch.setattr(delivery, "WHOLE_BYTES", 4000)
        result = tracekit.spark(
            f"{REMOTE}{tmp_path}/trac?s",
            out=f"{REMOTE}{tmp_path}/out [1]",
            shards=2,
            labels={"prompt": "v2"},
            grades=f"{REMOTE}{grades}",
            prices=prices,
        )

        assert comparable(asdict(result)) == comparable(asdict(ingested))
        assert everything(tracekit.open("out [1]")) == expected
        assert len(list((tmp_path / "out [1]" / "runs").glob("part*"))) == 2
        assert session.conf.get("spark.sql.files.openCostInBytes", None) is None

    write_jsonl(tmp_path / "wrong" / "tasks.toml", ["not TOML"])
    for paths, options, words in (
        ("absent", {}, "Cannot read absent: No such file"),
        (f"{REMOTE}{tmp_path}/absent", {}, "Cannot read viewfs.*No such file"),
        (f"{REMOTE}{tmp_path}/wrong", {}, f"^{REMOTE}.*/wrong/tasks.toml is not valid TOML"),
        ("unheard-of:///traces", {}, "No FileSystem for scheme"),
        ("-", {}, "is no file"),
        ("exported", {}, "is an export"),
        (traces, {"out": "judged"}, "is not an earlier export"),
        (traces, {"out": f"{REMOTE}{tmp_path}/judged"}, "is not an earlier export"),
        (traces, {"master": "local[9]"}, "already running"),
        (traces / "README.md", {"out": "exported"}, "No file is in a known format"),
    ):
        with subtests.test(words), pytest.raises(TracekitError, match=words):
            tracekit.spark(paths, **{"out": "unused"} | options)

    with subtests.test("another thread finds the session"), ThreadPoolExecutor() as pool:
        job = pool.submit(tracekit.spark, traces, out="unused", master="local[9]")
        assert "already running" in str(job.exception())

    with subtests.test("a job that fails leaves the earlier export"):
        cut = tmp_path / "cut.jsonl.gz"
        cut.write_bytes(next(traces.glob("split/*.gz")).read_bytes()[:-1000])
        with pytest.raises(TracekitError, match=r"(?s)Spark job failed.*cut\.jsonl\.gz") as error:
            tracekit.spark(f"{REMOTE}{cut}", out="exported")

        assert len(str(error.value)) < 600
        assert tracekit.open("exported").runs().height == len(expected["runs"])
        assert not list(Path("exported").glob(".*"))


def test_what_is_wrong_at_once_needs_no_spark(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark.sql", None)
    command = ("spark", "traces", "--out", "out")

    assert "1 or more" in cli(*command, "--shards", 0, status=2).stderr
    assert "no input format" in cli(*command, "--input-format", "xml", status=2).stderr
    assert "pip install '.[spark]'" in cli(*command, status=2).stderr
