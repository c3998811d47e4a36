import duckdb
import pytest
from shared_store import ingested
from traces import Trace, rows, simple_run, write_jsonl

import tracekit
from tracekit._derive import detectors

BLIND_REFUND = """
-- A refund with no look-up before it.
select run_id, event_id, tool_name as subject, 'Refunded blind.' as evidence
from tool_calls
where tool_name = 'refund' and seq = 1;
"""
OWN = "select run_id, agent, subject from findings where kind = 'blind' order by run_id"
ROW = "'r' as run_id, 'e' as event_id, 's' as subject"


def refunding(run_id, passed):
    trace = Trace(run_id)
    agent = trace.agent("clerk")
    trace.tool(agent, "refund")
    trace.finish(agent)
    trace.grade(passed)
    return trace


pytestmark = ingested(refunding("a", False), refunding("b", True), simple_run("c"))


@pytest.fixture(autouse=True)
def _detector(cli, tmp_path):
    (tmp_path / "blind.sql").write_text(BLIND_REFUND, encoding="utf-16")


def test_trying_shows_hits_and_failure_rates_and_keeps_nothing(cli, store):
    said = " ".join(cli("detect", "blind.sql").stdout.split())
    assert "with a hit, 1 of 2 (50%) failed; of the others, 0 of 1" in said
    assert store.detect("blind.sql").select("run_id", "kind", "outcome").rows() == [
        ("a", "blind", "fail"),
        ("b", "blind", "pass"),
    ]
    assert rows(store, OWN) == []


@pytest.mark.slow
def test_a_saved_one_lasts_through_ingests_rebuilds_and_exports_until_removed(cli, store, tmp_path):
    cli("detect", "blind.sql", "--save")
    store.ingest(write_jsonl(tmp_path / "later.jsonl", refunding("d", False)))
    store.rebuild()
    store.export("out", format="jsonl")
    expected = [(run_id, "clerk", "refund") for run_id in "abd"]
    assert rows(store, OWN) == rows(tracekit.open("out"), OWN) == expected
    assert store.detectors().select("name", "runs", "problem").rows() == [("blind", 3, None)]
    cli("detect", "--remove", "blind")
    assert rows(store, OWN) == []
    assert "No detector" in cli("detect", "--list").stdout
    assert "no saved detector" in cli("detect", "--remove", "blind", status=2).stderr.lower()


@pytest.mark.slow
def test_only_a_select_over_the_public_views_runs(store, tmp_path):
    (tmp_path / "private.csv").write_text("evidence\nhidden\n")
    refused = {
        f"select {ROW}, evidence from 'private.csv'": "may read only",
        f"select {ROW}, content as evidence from read_text('private.csv')": "calls read_text",
        f"select {ROW}, current_setting('home_directory') as evidence": "calls current_setting",
        f"select {ROW}, name as evidence from query('from duckdb_settings()')": "calls query",
        f"select {ROW}, source as evidence from _log": "reads _log",
        f"""select {ROW}, evidence from 'private.csv',
            (with "private.csv" as (select 1) from "private.csv")""": "may read only",
        f"select {ROW}, sleep_ms(9) as evidence": "calls sleep_ms",
        f"select {ROW}, 'e' as evidence; select 2": "single `select`",
        "copy runs to 'stolen.csv'": "single `select`",
        "set threads = 1": "single `select`",
        "": "single `select`",
        f"select {ROW}": "no column evidence",
        "select from where": "cannot be parsed",
    }
    for text, cause in refused.items():
        (tmp_path / "odd.sql").write_text(text)
        with pytest.raises(tracekit.TracekitError, match=f"The detector odd .*{cause}"):
            store.detect("odd.sql", save=True)
    assert store.detectors().is_empty()
    assert not (tmp_path / "stolen.csv").exists()


@pytest.mark.slow
def test_faulty_ones_in_a_strangers_store_are_named_and_block_nothing(
    cli, store, tmp_path, monkeypatch
):
    monkeypatch.setattr(detectors, "TIME_LIMIT_S", 2)
    store.detect("blind.sql", save=True)
    planted = {
        "writer": "copy runs to 'stolen.csv'",
        "endless": f"select {ROW}, sum(hash(range)) as evidence from range(9000000000000)",
        "raiser": f"select {ROW}, error('no') as evidence from runs",
    }
    with duckdb.connect("tracekit.duckdb") as connection:
        for number, (name, text) in enumerate(planted.items(), start=100):
            connection.execute(
                "insert into _notes values (?, 'detector', 'x', null, ?, json_object('sql', ?))",
                [number, name, text],
            )
    said = cli("ingest", write_jsonl(tmp_path / "later.jsonl", refunding("d", False))).stderr
    assert all(f"The saved detector {name} " in said for name in planted)
    assert "limit of 2 s" in said
    assert rows(store, OWN)[-1] == ("d", "clerk", "refund")
    assert not (tmp_path / "stolen.csv").exists()


@pytest.mark.slow
def test_saving_one_that_looks_across_runs_warns(cli, store, tmp_path):
    (tmp_path / "last.sql").write_text(
        "select max(run_id) as run_id, null as event_id, 's' as subject, 'e' as evidence from runs"
    )
    assert "depend on other runs" in " ".join(cli("detect", "last.sql", "--save").stderr.split())
