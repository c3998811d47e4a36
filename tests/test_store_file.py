"""The store as a file: versions, stale views, and the stock DuckDB client."""

import gzip
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
from new_stores import alter, empty_store
from traces import rows, simple_run, snapshot, write_jsonl

import tracekit
from tracekit._sql import queries
from tracekit._store import format as store_format

# One store a format version, made from sources/ by the first code that wrote that version.
STORES = Path(__file__).parent / "stores"
SOURCES = STORES / "sources"
READ_EVERY_VIEW = """
import duckdb, json, sys
store = duckdb.connect(sys.argv[1], read_only=True, config={"autoinstall_known_extensions": False})
views = store.sql("select view_name from duckdb_views() where not internal and comment is not null")
print(json.dumps({view: len(store.sql(f"select columns(*)::varchar from {view}").fetchall())
                  for (view,) in views.fetchall()}))
"""


def unpacked(version, folder):
    old = folder / "old.duckdb"
    old.write_bytes(gzip.decompress((STORES / f"format-{version}.duckdb.gz").read_bytes()))
    return old


@pytest.fixture(scope="module")
def fresh():
    with empty_store() as store:
        result = store.ingest(SOURCES, prices=SOURCES / "prices.toml", labels={"batch": "first"})
        assert result.rejected == 0
        yield store


@pytest.mark.slow
@pytest.mark.parametrize("version", range(1, store_format.FORMAT_VERSION + 1))
def test_a_store_of_each_format_version_opens_whole(fresh, tmp_path, version):
    path = unpacked(version, tmp_path)
    held = "select run_id, event_id, payload from _log order by all"
    with duckdb.connect(path, read_only=True) as connection:
        log = connection.execute(held).fetchall()
    old = tracekit.open(path)
    assert rows(old, held) == log
    figures = "select * exclude (source, events, framework) from runs order by run_id"
    assert rows(old, figures) == rows(fresh, figures)
    said = "select run_id, role, text from messages order by run_id, seq"
    assert rows(old, said) == rows(fresh, said)
    assert old.ingest(SOURCES, prices=SOURCES / "prices.toml").rejected == 0
    assert snapshot(old) == snapshot(fresh)


@pytest.fixture(scope="module")
def version_1(tmp_path_factory):
    return snapshot(tracekit.open(unpacked(1, tmp_path_factory.mktemp("version-1"))))


@pytest.mark.slow
@pytest.mark.parametrize("file_format", ["parquet", "jsonl"])
def test_an_export_of_format_version_1_opens_whole(load, version_1, tmp_path, file_format):
    shutil.unpack_archive(STORES / f"export-1-{file_format}.zip", tmp_path / "export")
    assert snapshot(tracekit.open(tmp_path / "export")) == version_1
    assert snapshot(load(tmp_path / "export")) == version_1


def test_migrations_run_in_order_and_all_or_not_at_all(store_file, monkeypatch):
    current, shipped = store_format.FORMAT_VERSION, queries.schema
    steps = {
        f"migrations/{current}-to-{current + 1}.sql": "create table added as select 1 as a",
        (last := f"migrations/{current + 1}-to-{current + 2}.sql"): "update added set b = 2",
    }
    monkeypatch.setattr(store_format, "FORMAT_VERSION", current + 2)
    monkeypatch.setattr(queries, "schema", lambda name: steps.get(name) or shipped(name))
    with pytest.raises(duckdb.BinderException):
        tracekit.open(store_file).runs()
    steps[last] = "update added set a = 2"
    assert rows(tracekit.open(store_file), "select a, outcome from added, runs") == [(2, "pass")]


@pytest.mark.slow
def test_a_users_own_table_keeps_a_name_that_a_view_has_taken_since(tmp_path):
    old = unpacked(1, tmp_path)
    alter(old, "create table notes as select 'mine' as a; create view messages as select 7")
    store = tracekit.open(old)
    assert rows(store, "from notes, messages") == [("mine", 7)]
    assert len(store.show(store.runs()["run_id"][0]))
    store.rebuild()
    assert rows(store, "from notes, messages") == [("mine", 7)]


def test_a_newer_format_and_a_foreign_database_are_refused_untouched(store_file, tmp_path):
    alter(store_file, "update _meta set value = '99' where key = 'format_version'")
    alter(tmp_path / "other.duckdb", "create table runs (a int)")
    for file, message in (
        (store_file, "format version 99"),
        (tmp_path / "other.duckdb", "not a tracekit store"),
    ):
        before = file.read_bytes()
        with pytest.raises(tracekit.TracekitError, match=message):
            tracekit.open(file).runs()
        with pytest.raises(tracekit.TracekitError, match=message):
            tracekit.open(file).ingest(write_jsonl(tmp_path / "t.jsonl", simple_run()))
        assert file.read_bytes() == before


@pytest.mark.slow
def test_changed_sql_is_taken_up_on_opening_and_users_objects_stay(store_file):
    before = snapshot(tracekit.open(store_file))
    alter(
        store_file,
        """update _meta set value = 'older' where key = 'derived_from';
        alter table _cached_runs drop column outcome;
        create view mine as select count(*) as n from events""",
    )
    assert snapshot(tracekit.open(store_file)) == before
    assert rows(tracekit.open(store_file), "from mine") == [(8,)]


@pytest.mark.slow
def test_every_view_works_in_the_stock_client(samples, tmp_path):
    """TRACEKIT_OLD_DUCKDB names a Python that has the oldest supported DuckDB."""
    expected = {view: len(found) for view, found in snapshot(samples).items()}
    for python in {sys.executable, os.environ.get("TRACEKIT_OLD_DUCKDB", sys.executable)}:
        output = subprocess.check_output(
            [python, "-c", READ_EVERY_VIEW, tmp_path / "tracekit.duckdb"]
        )
        assert json.loads(output) == expected
