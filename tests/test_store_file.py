"""The store as a file: versions, stale views, and the stock DuckDB client."""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
from traces import SAMPLES, rows, simple_run, snapshot, write_jsonl

import tracekit
from tracekit._store import format as store_format

# One store a format version, made from sources/ by the first code that wrote that version.
STORES = Path(__file__).parent / "stores"
READ_EVERY_VIEW = """
import duckdb, json, sys
store = duckdb.connect(sys.argv[1], read_only=True, config={"autoinstall_known_extensions": False})
views = store.sql("select view_name from duckdb_views() where not internal and comment is not null")
print(json.dumps({view: len(store.sql(f"select columns(*)::varchar from {view}").fetchall())
                  for (view,) in views.fetchall()}))
"""


@pytest.fixture
def path(tmp_path):
    tracekit.open(tmp_path / "s.duckdb").ingest(write_jsonl(tmp_path / "t.jsonl", simple_run()))
    return tmp_path / "s.duckdb"


def alter(path, statements):
    with duckdb.connect(path) as connection:
        connection.execute(statements)


@pytest.mark.parametrize("version", range(1, store_format.FORMAT_VERSION + 1))
def test_a_store_of_each_format_version_opens_whole(load, tmp_path, version):
    old = tmp_path / "old.duckdb"
    old.write_bytes(gzip.decompress((STORES / f"format-{version}.duckdb.gz").read_bytes()))
    sources = STORES / "sources"
    fresh = load(sources, prices=sources / "prices.toml", labels={"batch": "first"})
    assert snapshot(tracekit.open(old)) == snapshot(fresh)
    assert tracekit.open(old).ingest(sources).new == 0


def test_migrations_run_in_order_and_all_or_not_at_all(path, monkeypatch):
    current = store_format.FORMAT_VERSION
    monkeypatch.setattr(store_format, "FORMAT_VERSION", current + 2)
    monkeypatch.setitem(store_format.MIGRATIONS, current, "create table added as select 1 as a")
    monkeypatch.setitem(store_format.MIGRATIONS, current + 1, "update added set b = 2")
    with pytest.raises(duckdb.BinderException):
        tracekit.open(path).runs()
    store_format.MIGRATIONS[current + 1] = "update added set a = 2"
    assert rows(tracekit.open(path), "select a, outcome from added, runs") == [(2, "pass")]


def test_a_newer_format_and_a_foreign_database_are_refused_untouched(path, tmp_path):
    alter(path, "update _meta set value = '99' where key = 'format_version'")
    alter(tmp_path / "other.duckdb", "create table runs (a int)")
    for file, message in (
        (path, "format version 99"),
        (tmp_path / "other.duckdb", "not a tracekit store"),
    ):
        before = file.read_bytes()
        with pytest.raises(tracekit.TracekitError, match=message):
            tracekit.open(file).runs()
        with pytest.raises(tracekit.TracekitError, match=message):
            tracekit.open(file).ingest(tmp_path / "t.jsonl")
        assert file.read_bytes() == before


def test_changed_sql_is_taken_up_on_opening_and_users_objects_stay(path):
    before = snapshot(tracekit.open(path))
    alter(
        path,
        """update _meta set value = 'older' where key = 'derived_from';
        alter table _cached_runs drop column outcome;
        create view mine as select count(*) as n from events""",
    )
    assert snapshot(tracekit.open(path)) == before
    assert rows(tracekit.open(path), "from mine") == [(8,)]


def test_every_view_works_in_the_stock_client(tmp_path):
    """TRACEKIT_OLD_DUCKDB names a Python that has the oldest supported DuckDB."""
    store = tracekit.open(tmp_path / "s.duckdb")
    store.ingest(SAMPLES)
    expected = {view: len(found) for view, found in snapshot(store).items()}
    for python in {sys.executable, os.environ.get("TRACEKIT_OLD_DUCKDB", sys.executable)}:
        output = subprocess.check_output([python, "-c", READ_EVERY_VIEW, tmp_path / "s.duckdb"])
        assert json.loads(output) == expected
