"""Builds a model when it is first asked for, so that what no run needs is never planned."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import duckdb

from tracekit._derive import macros
from tracekit._derive.batch import Batch
from tracekit._derive.models import (
    Model,
    Stage,
    known_columns,
    per_run_models,
    read_by_models,
    sources_of,
    stored_columns,
    tables_read,
)
from tracekit._derive.steps import run_step
from tracekit._sql import (
    Connection,
    Relation,
    as_arrow,
    column_list,
    copy_table,
    identifier,
    scalar,
)

# Gives the runs' rows of `_log`, of `_notes`, or of an earlier stage's table in the store.
Inputs = Callable[[str], Relation]


class Builder:
    def __init__(
        self, connection: Connection, inputs: Inputs, since: Stage, *, skip: bool = True
    ) -> None:
        self.failed_in: str | None = None
        self._root = connection
        self._inputs = inputs
        self._since = since
        self._skip = skip
        self._lock = threading.Lock()
        # The inputs come through one connection.
        self._loading = threading.Lock()
        self._work: dict[object, Future[bool]] = {}
        self._skipped: set[str] = set()
        self._cursors: dict[int, Connection] = {}
        self._batch: Batch | None = None
        self._stopped = False

    def finished(self, names: list[str], lanes: int) -> Generator[tuple[str, Any]]:
        """Each model that has rows, as soon as it is built, with its stored columns for Arrow.

        One small query keeps one core busy, so several models are built side by side. The caller
        may use the inputs' connection until it asks for the next model.
        """
        with ThreadPoolExecutor(lanes, "lane") as pool:
            try:
                work = {pool.submit(self._result, name): name for name in names}
                for future in as_completed(work):
                    name, rows = work.pop(future), future.result()
                    if rows is not False:
                        with self._loading:
                            yield name, self.stored_rows(name) if rows is True else rows
            except BaseException:
                self._stopped = True
                for cursor in list(self._cursors.values()):
                    cursor.interrupt()
                raise

    def stored_rows(self, name: str) -> Relation:
        self.prepare(f"from {name}")
        return self._cursor().sql(f"select {_stored_list(name)} from {name}")

    def has_rows(self, name: str) -> bool:
        """Builds the model, unless it is sure to be empty. A view is taken to have rows."""
        return self._once(name, partial(self._build, name))

    def prepare(self, sql: str) -> None:
        """Makes all that a query reads and calls."""
        names = tables_read(sql)
        self._build_each(names)
        for name in self._skipped.intersection(names):
            columns = column_list(known_columns()[name])
            self._once(("empty", name), partial(self._run, f"create table {name} ({columns})"))
        if self._batch is not None and "_batch" in sources_of(sql):
            self._batch.show_to(self._cursor())
        for macro in macros.called_by(sql):
            self._once(macro, partial(self._run, macro))

    def query(self, sql: str) -> Relation:
        self.prepare(sql)
        return self._cursor().sql(sql)

    def close(self) -> None:
        for cursor in self._cursors.values():
            with suppress(duckdb.Error):
                cursor.close()

    def _result(self, name: str) -> Any:
        """Whether the model has rows, or the rows themselves if no other model needs them."""
        model = per_run_models()[name]
        if name in read_by_models() or not self._is_needed(model):
            return self.has_rows(name)
        with self._blaming(name):
            query = f"select {_stored_list(name)} from ({self._ready(model)})"
            return as_arrow(self._cursor().sql(query)) or False

    def _build_each(self, names: Iterable[str]) -> None:
        """What another lane is building is waited for last."""
        for name in [name for name in names if name in self._work or self.has_rows(name)]:
            self.has_rows(name)

    def _build(self, name: str) -> bool:
        model = per_run_models().get(name)
        if name == "_batch":
            with self._loading:
                self._batch = Batch(self._inputs("_log"))
            return True
        if name == "_notes":
            return self._load(name, name)
        if model is None:
            return True
        if self._since == Stage.VERDICTS > model.stage and model.kept != "never":
            if model.kept != "in the store":
                raise duckdb.CatalogException(f"The verdicts read {name}, which no store keeps.")
            return self._load(name, model.table)
        if not self._is_needed(model):
            self._skipped.add(name)
            return False
        with self._blaming(name):
            return self._create(model)

    def _is_needed(self, model: Model) -> bool:
        can_skip = self._skip and model.needs and model.name in known_columns()
        with self._blaming(model.name):
            return not can_skip or any(map(self._holds, model.needs))

    def _create(self, model: Model) -> bool:
        query = self._ready(model)
        if model.then:
            return run_step(self._cursor(), model.then, query, model.name, self._batch)
        if model.kept == "never":
            self._run(f"create view {model.name} as {query}")
            return query != model.select or not model.members
        return self._run(f"create table {model.name} as {query}")

    def _ready(self, model: Model) -> str:
        """The model's query, which this thread can now run."""
        self._build_each(model.members)
        members = [name for name in model.members if not self._skip or self.has_rows(name)]
        parts = [model.select, *(f"from {name}" for name in members)]
        for part in parts:
            self.prepare(part)
        # DuckDB gathers small chunks into 2,048 rows, however long. That would copy a whole batch
        # of conversations, and without it a deep recursion is quadratic.
        reads_batch = any("_batch" in sources_of(part) for part in parts)
        self._run(f"set enable_caching_operators = {not reads_batch}")
        return "\nunion all by name ".join(parts)

    @contextmanager
    def _blaming(self, name: str) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.failed_in = self.failed_in or name
            raise

    def _holds(self, need: str) -> bool:
        table, _, condition = need.partition(" ")
        if not self.has_rows(table):
            return False
        if not condition:
            return True
        self.prepare(f"from {need}")
        query = f"select true from {need} limit 1"
        return self._once(query, partial(self._run, query))

    def _load(self, name: str, table: str) -> bool:
        with self._loading:
            return bool(copy_table(self._cursor(), name, self._inputs(table)))

    def _run(self, sql: str) -> bool:
        return bool(scalar(self._cursor(), sql))

    def _once(self, key: object, work: Callable[[], bool]) -> bool:
        if self._stopped:
            raise duckdb.InterruptException("Deriving has been given up.")
        own: Future[bool] = Future()
        with self._lock:
            future = self._work.setdefault(key, own)
        if future is own:
            try:
                own.set_result(work())
            except BaseException as problem:
                own.set_exception(problem)
        return future.result()

    def _cursor(self) -> Connection:
        if (thread := threading.get_ident()) not in self._cursors:
            with self._lock:
                self._cursors[thread] = self._root.cursor()
        return self._cursors[thread]


def _stored_list(name: str) -> str:
    return ", ".join(map(identifier, stored_columns(per_run_models()[name])))
