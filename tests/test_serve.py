"""`tracekit serve` from start to stop: real exporters, a store in use, and other receivers."""

import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pytest
from processes import PROTOBUF, Server, export_of, shell_on, spans_of, trace_id, wait_until
from traces import ROOT, rows, simple_run, snapshot, write_jsonl

from tracekit._database import Database
from tracekit._ingest.spool import Spool, SpoolFull
from tracekit.formats._io.blocks import Block


@pytest.fixture
def path(tmp_path):
    return tmp_path / "s.duckdb"


@pytest.mark.slow
def test_a_pydantic_ai_app_needs_only_the_endpoint(path, cli):
    with Server(path, "--label", "architecture=lead_and_clerk") as server:
        ambient = {key: value for key, value in os.environ.items() if not key.startswith("OTEL_")}
        subprocess.run(
            [sys.executable, ROOT / "tests" / "delegating_app.py"],
            env=ambient | {"OTEL_EXPORTER_OTLP_ENDPOINT": server.url, "no_proxy": "127.0.0.1"},
            check=True,
        )

        assert server.rows(
            "select architecture, llm_calls, tool_calls, delegations, input_tokens, output_tokens "
            "from runs"
        ) == [("lead_and_clerk", 4, 1, 1, 260, 48)]
        assert server.rows(
            "select name, depth, llm_calls, tool_calls, tokens from agents order by depth"
        ) == [("lead", 0, 2, 0, 240), ("clerk", 1, 2, 1, 68)]
        assert "find_order" in cli("tree", server.rows("from runs")[0][0], "--db", path).stdout


@pytest.mark.slow
def test_real_captures_received_equal_the_same_files_ingested(corpus, path, load):
    files = sorted(corpus.glob("otlp/*/traces.otlp.jsonl"))
    assert files
    with Server(path) as server:
        for file in files:
            assert server.post(file.with_suffix(".pb").read_bytes(), PROTOBUF).status == 200
            for line in file.read_bytes().splitlines():
                assert server.post(line).status == 200
        assert server.stop()[0] == 0
    assert snapshot(server.store) == snapshot(load(*files))


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_a_clean_stop_stores_all_that_was_acknowledged(path, signal_number):
    with Server(path) as server:
        for number in range(1, 21):
            assert server.post(export_of(spans_of(number))).status == 200
        status, printed = server.stop(signal_number)

    assert (status, "Traceback" in printed) == (0, False), printed
    assert list(server.spool.iterdir()) == []
    assert rows(server.store, "select count(*), sum(events) from runs") == [(20, 60)]
    assert rows(server.store, "from _files") == []


@pytest.mark.slow
def test_it_accepts_beside_a_shell_up_to_its_backlog_and_then_catches_up(store_file):
    exports = [export_of(spans_of(number, "x" * 400_000)) for number in (1, 2, 3)]
    with Server(store_file, "--max-backlog", 1) as server:
        with shell_on(store_file):
            answers = [server.post(export) for export in exports]
            assert [answer.status for answer in answers] == [200, 200, 503]
            assert 0 < int(answers[2].headers["Retry-After"]) < 10
            assert len(list(server.spool.iterdir())) == 2

        assert len(server.rows("from runs")) == 1 + 2
        wait_until(lambda: server.post(exports[2]).status == 200)
        assert len(server.rows("from runs")) == 1 + 3


def test_a_request_that_is_still_being_written_counts_towards_the_backlog(path, monkeypatch):
    spool, request = Spool(Database(path)), [Block(b"x" * 600, [1])]
    spool.create()
    rename = Path.rename
    # The drainer counts the files at the worst moment: just before this one gets its name.
    monkeypatch.setattr(Path, "rename", lambda *names: (spool.pending(), rename(*names)))

    spool.add(request, {}, max_backlog=1000)

    with pytest.raises(SpoolFull):
        spool.add(request, {}, max_backlog=1000)


@pytest.mark.slow
def test_what_a_stop_could_not_store_keeps_its_labels_for_the_next_receiver(store_file):
    with shell_on(store_file), Server(store_file, "--label", "task=before") as server:
        assert server.post(export_of(spans_of(1))).status == 200
        status, printed = server.stop()
    assert status == 0
    assert "Not stored yet: 1 request" in printed

    with Server(store_file, "--label", "task=after") as server:
        assert server.post(export_of(spans_of(2))).status == 200
        assert server.rows("select run_id, task from runs order by run_id") == [
            (trace_id(1), "before"),
            (trace_id(2), "after"),
            ("r1", "t1"),
        ]


@pytest.mark.slow
def test_a_request_that_the_store_cannot_take_blocks_no_other(store_file):
    # A user's own index is one way to make a well-formed request fail.
    with duckdb.connect(store_file) as connection:
        connection.execute("create unique index one_of_each on _log (event_id)")
    poison = [span | {"traceId": trace_id(99)} for span in spans_of(1)]
    with Server(store_file) as server:
        with shell_on(store_file):
            for spans in (spans_of(1), poison, spans_of(2), spans_of(3)):
                assert server.post(export_of(spans)).status == 200
            (server.spool / "0-damaged.jsonl").write_bytes(b"\xff half a line")

        stored = server.rows("select run_id from runs order by run_id")
        assert stored == [(trace_id(1),), (trace_id(2),), (trace_id(3),), ("r1",)]
        kept = server.rows("select reason, raw from rejects order by reason")
        assert [trace_id(99) in raw for _, raw in kept] == [True, True, True, False]
        assert "Constraint" in kept[0][0]
        assert kept[3] == ("is from a damaged file in the spool", "\\xff half a line")
        assert "rejected" in server.stop()[1]


@pytest.mark.slow
def test_two_receivers_share_a_store(path):
    def send(server, spans):
        return [server.post(export_of([span])).status for span in spans]

    spans = [span for number in range(1, 31) for span in spans_of(number)]
    with Server(path) as one, Server(path) as other, ThreadPoolExecutor() as pool:
        # Each run is split between them, and a third of the spans reach both.
        shares = [spans[0::3] + spans[1::3], spans[1::3] + spans[2::3]]
        assert list(pool.map(send, [one, other], shares)) == [[200] * 60] * 2
        assert (one.stop()[0], other.stop()[0]) == (0, 0)

    assert rows(one.store, "select events, tokens, broken_links from runs") == [(3, 15, 0)] * 30
    assert rows(one.store, "from rejects") == []


@pytest.mark.slow
def test_commands_work_beside_a_receiver_that_never_rests(path, tmp_path):
    sent = []

    def send():
        while not done:
            sent.append(server.post(export_of(spans_of(len(sent) + 1))).status)

    done = False
    with Server(path) as server, ThreadPoolExecutor() as pool:
        sending = pool.submit(send)
        try:
            wait_until(lambda: rows(server.store, "from runs"))
            assert server.store.ingest(write_jsonl(tmp_path / "r.jsonl", simple_run())).new == 8
        finally:
            done = True
        sending.result()
        assert set(sent) == {200}
        assert len(server.rows("from runs")) == len(sent) + 1


def test_a_taken_port_is_named(cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} on 127.0.0.1 is taken" in cli("serve", "--port", port, status=2).stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("token", [[], ["--token", " "]])
def test_beyond_loopback_it_needs_a_token(cli, monkeypatch, token):
    monkeypatch.delenv("TRACEKIT_TOKEN", raising=False)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it would listen"))
    assert (
        "needs a token" in cli("serve", "--host", "0.0.0.0", "--port", 0, *token, status=2).stderr
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--db", ":memory:"], "in memory"),
        (["--db", "."], "is a folder"),
        (["--db", "other.duckdb"], "not a tracekit store"),
        (["--label", "nameless"], "KEY=VALUE"),
        (["--token", "two words"], "printable ASCII"),
    ],
)
def test_it_does_not_start_on_what_cannot_work(cli, arguments, cause):
    with duckdb.connect("other.duckdb") as connection:
        connection.execute("create table mine (x integer)")
    assert cause in cli("serve", "--port", 0, *arguments, status=2).stderr


@pytest.mark.slow
def test_read_only_shows_an_export_and_writes_nothing(store_file, tmp_path, cli):
    folder = tmp_path / "shared"
    cli("export", folder, "--db", store_file)
    before = sorted(tmp_path.rglob("*"))

    with Server(folder, "--read-only") as server:
        assert server.request("GET", "/run?id=r1").status == 200
        assert server.post(export_of(spans_of(1))).status == 403
        assert server.stop()[0] == 0

    assert sorted(tmp_path.rglob("*")) == before
    assert "export --redact" in cli("serve", "--read-only", "--redact", status=2).output
