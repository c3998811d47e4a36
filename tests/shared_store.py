"""One ingest for all the tests of a module, since fifty runs cost little more than one.

    @ingested(simple_run("a"), simple_run("b", passed=False))
    def test_each_run_has_an_outcome(store):
        query = "select run_id, outcome from runs order by run_id"
        assert rows(store, query) == [("a", "pass"), ("b", "fail")]

`store` holds this test's runs alone. That is sound because a run's rows depend on that run alone.
A test that also uses `cli` gets them in a file, which is the commands' default store.

A source is a list of events, or files as `{name: text or bytes}`. Tests can use the same run ids
in lists of events, but not in files. A parameter named `trace` is a source too. Keywords go to
`Store.ingest`, and tests with the same keywords share an ingest.

A test of the ingest itself needs a store of its own: see the `load` fixture.
"""

import pytest
from traces import write_jsonl

import tracekit
from tracekit._sql import literal, scalar

ingested = pytest.mark.ingested.with_args

_TABLES = """select table_name, bool_or(column_name = 'run_id')
    from duckdb_tables() join duckdb_columns() using (table_oid, table_name)
    where table_name <> '_meta' group by all"""


def sources_of(test):
    parameters = test.callspec.params if hasattr(test, "callspec") else {}
    marked = [source for mark in test.iter_markers("ingested") for source in mark.args]
    return [*marked, parameters["trace"]] if "trace" in parameters else marked


def options_of(test):
    return {
        key: each for mark in test.iter_markers("ingested") for key, each in mark.kwargs.items()
    }


class SharedStore:
    """Each test's files go into a folder of its own, and its run ids get a prefix."""

    def __init__(self, tests, folder, options):
        self._folder = folder.resolve()
        self._prefixes = {test: f"test-{number:04}" for number, test in enumerate(tests)}
        for test, prefix in self._prefixes.items():
            for number, source in enumerate(sources_of(test)):
                _write(source, self._folder / prefix, f"trace-{number}.jsonl")
        self.store = tracekit.open(":memory:")
        result = self.store.ingest(self._folder, **options)
        assert result.rejected == 0, result.messages
        with self._connection() as connection:
            self._has_run_id = dict(connection.execute(_TABLES).fetchall())
            connection.execute("attach ':memory:' as shared")
            self._filled = [
                table
                for table in self._has_run_id
                if scalar(connection, f"create table shared.{table} as from {table}")
            ]

    def of(self, test):
        """The store, emptied and then filled with one test's rows."""
        prefix = self._prefixes[test]
        own_files = f"starts_with(source, {literal(str(self._folder / prefix))})"
        others_files = f"starts_with(source, {literal(str(self._folder))}) and not {own_files}"
        own_runs = f"run_id in (select run_id from shared._log where {own_files})"
        statements = [f"delete from {table}" for table in self._has_run_id]
        for table in self._filled:
            prefixed = ["run_id"] * self._has_run_id[table] + ["metadata"] * (table == "_log")
            plain = ", ".join(f"replace({name}, '{prefix}/', '') as {name}" for name in prefixed)
            columns = f"* replace ({plain})" if plain else "*"
            is_of_runs = self._has_run_id[table] and table != "_notes"
            own = own_runs if is_of_runs else f"not ({others_files})"
            statements.append(
                f"insert into {table} select {columns} from shared.{table} where {own}"
            )
        with self._connection() as connection:
            connection.execute(f"begin; {';'.join(statements)}; commit")
            is_whole = f"""select count(*) > 0 and not bool_or({others_files}) and not exists (
                from _notes where kind = 'copy' and run_id not in (select run_id from _log)
            ) from _log"""
            assert scalar(connection, is_whole), "The test has no runs, or shares one."
        return self.store

    def file_of(self, test, path):
        self.of(test)
        with self._connection() as connection:
            connection.execute(f"attach {literal(str(path))} as file")
            connection.execute("copy from database memory to file; detach file")
        return tracekit.open(path)

    def _connection(self):
        return self.store._database.write()


def _write(source, folder, name):
    folder.mkdir(exist_ok=True)
    if isinstance(source, list):
        write_jsonl(folder / name, [_prefixed(event, folder.name) for event in source])
        return
    for name, content in source.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def _prefixed(event, prefix):
    metadata = event["metadata"]
    return event | {"metadata": metadata | {"run_id": f"{prefix}/{metadata['run_id']}"}}
