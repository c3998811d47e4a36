"""One ingest for all the tests of a module, since fifty runs cost little more than one.

    @ingested(simple_run("a"), simple_run("b", passed=False))
    def test_each_run_has_an_outcome(store):
        query = "select run_id, outcome from runs order by run_id"
        assert rows(store, query) == [("a", "pass"), ("b", "fail")]

`store` holds this test's runs alone. That is sound because a run's rows depend on that run alone.
The test may change it. If the test also uses `cli`, it is a file: the commands' default store.

A source is a list of events or other records, files as `{name: text or bytes}`, or a function that
writes files into the folder that it is given. A parameter named `trace` is a source too. Tests can
use the same run ids in lists of events; all other runs must differ from test to test.

`rejected=2` says how many rejects to expect. Other keywords go to `Store.ingest`, and tests with
the same ones share an ingest. A test of the ingest itself takes `load` or `empty` instead.
"""

from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import pytest
from new_stores import empty_file, empty_store
from traces import write, write_jsonl

from tracekit._sql import literal, scalar

ingested = pytest.mark.ingested.with_args

_TABLES = """select table_name, bool_or(column_name = 'run_id')
    from duckdb_tables() join duckdb_columns() using (table_oid, table_name)
    where table_name <> '_meta' and not temporary group by all"""
_RUNS_BY_FOLDER = """create table shared._runs as select distinct _folder, run_id
    from _log join shared._folders on starts_with(source, _folder)"""
# Their rows belong to the file that they came from. Other tables' rows belong to a run.
_OF_FILES = ("_notes", "_rejects", "_skipped", "_files")


def options_of(test):
    return {key: each for key, each in _keywords(test).items() if key != "rejected"}


class SharedStore:
    """Each test's files go into a folder of its own, and its run ids get that folder's name."""

    def __init__(self, tests, folder, options):
        self._root = folder.resolve()
        self._folders = {test: self._root / f"test-{n:04}" for n, test in enumerate(tests)}
        for test, own_folder in self._folders.items():
            own_folder.mkdir()
            for number, source in enumerate(_sources(test)):
                _write(source, own_folder, f"trace-{number}.jsonl")
        self._stack = ExitStack()
        self.store = self._stack.enter_context(empty_store())
        self.store.ingest(self._root, **options)
        with self._connection() as connection:
            for_all = f"from _notes where kind in ('task', 'price') and {_inside(self._root)}"
            assert not scalar(connection, for_all), "Give specs and prices as keywords."
            self._has_run_id = dict(connection.execute(_TABLES).fetchall())
            connection.execute("attach ':memory:' as shared")
            folders = list(map(str, self._folders.values()))
            connection.execute(
                "create table shared._folders as from unnest(?) t(_folder)", [folders]
            )
            connection.execute(_RUNS_BY_FOLDER)
            self._filled = defaultdict(list)
            for table in self._has_run_id:
                if scalar(connection, f"select count(*) from {table}"):
                    connection.execute(f"create table shared.{table} as {self._by_test(table)}")
                    owners = connection.execute(f"select distinct _folder from shared.{table}")
                    for (owner,) in owners.fetchall():
                        self._filled[Path(owner)].append(table)

    def close(self):
        with self._stack, self._connection() as connection:
            connection.execute("detach shared")

    def of(self, test):
        """The store, emptied and then filled with one test's rows."""
        folder = self._folders[test]
        statements = [f"delete from {table}" for table in self._has_run_id]
        statements += [
            f"insert into {table} select * exclude (_folder) from shared.{table} "
            f"where _folder = {literal(str(folder))}"
            for table in self._filled[folder]
        ]
        with self._connection() as connection:
            connection.execute(f"begin; {';'.join(statements)}; commit")
            is_whole = f"""select count(*) > 0 and bool_and({_inside(folder)}) and not exists (
                from _notes where kind = 'copy' and run_id not in (select run_id from _log)
            ) from _log"""
            assert scalar(connection, is_whole), "The test has no runs, or shares one with another."
            rejects = connection.execute("select source, line, reason from _rejects").fetchall()
        assert len(rejects) == _keywords(test).get("rejected", 0), rejects
        return self.store

    def file_of(self, test, path):
        self.of(test)
        store = empty_file(path)
        filled = self._filled[self._folders[test]]
        copies = "".join(f"insert into file.{table} from {table};" for table in filled)
        with self._connection() as connection:
            connection.execute(f"attach {literal(str(path))} as file")
            connection.execute(f"begin; {copies} commit; detach file")
        return store

    def _by_test(self, table):
        """Each row once for every test that it belongs to, with that test's `_folder`."""
        prefixed = ["run_id"] * self._has_run_id[table] + ["metadata"] * (table == "_log")
        plain = ", ".join(
            f"replace({name}, parse_filename(_folder) || '/', '') as {name}" for name in prefixed
        )
        if table in _OF_FILES:
            for_all = f"not {_inside(self._root)}"
            # A note that a keyword gave to one test's run is that test's alone.
            if table == "_notes":
                for_all += " and (run_id is null or (_folder, run_id) in (from shared._runs))"
            rows = f"{table}, shared._folders where starts_with(source, _folder) or {for_all}"
        else:
            rows = f"{table} join shared._runs using (run_id)"
        return f"select * {plain and f'replace ({plain})'} from {rows} order by {table}.rowid"

    def _connection(self):
        return self.store._database.write()


def _inside(folder):
    return f"starts_with(source, {literal(str(folder))})"


def _keywords(test):
    marks = test.iter_markers("ingested")
    return {key: each for mark in marks for key, each in mark.kwargs.items()}


def _sources(test):
    parameters = test.callspec.params if hasattr(test, "callspec") else {}
    marked = [source for mark in test.iter_markers("ingested") for source in mark.args]
    return [*marked, parameters["trace"]] if "trace" in parameters else marked


def _write(source, folder, name):
    if callable(source):
        source(folder)
    elif isinstance(source, list):
        write_jsonl(folder / name, [_prefixed(record, folder.name) for record in source])
    else:
        for name, content in source.items():
            write(folder / name, content)


def _prefixed(record, prefix):
    metadata = record.get("metadata", {}) if "event_id" in record else {}
    if "run_id" not in metadata:
        return record
    return record | {"metadata": metadata | {"run_id": f"{prefix}/{metadata['run_id']}"}}
