"""Which runs a question covers, and how it groups them."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Any, Self

import duckdb

from tracekit._analysis.names import Names, unknown_name
from tracekit._analysis.periods import instant, time_zone
from tracekit._analysis.untrusted import Confinement
from tracekit._sql import Connection, Relation, Row, dicts, identifier, scalar
from tracekit.errors import TracekitError, require_utf8, wrong_type

# A group's values, as the text that the list of runs filters on.
Key = tuple[str | None, ...]

DEFAULT_GROUPS = ("architecture", "task")
_IDS_ARE_SHARED = """select exists (
    select task from _selected where task is not null
    group by task having min(coalesce(dataset, '')) <> max(dataset)
)"""
# Some harnesses' ids already begin with their data set.
_QUALIFIED_TASK = """case when starts_with(task, dataset || '/') then task
    else coalesce(dataset || '/', '') || task end"""


def column_names(by: str | Iterable[str]) -> list[str]:
    parts = list(by) if isinstance(by, Iterable) and not isinstance(by, str) else [by]
    if not all(isinstance(part, str) for part in parts):
        raise wrong_type("by", "names of columns or labels", *parts)
    return list(
        dict.fromkeys(name.strip() for part in parts for name in part.split(",") if name.strip())
    )


@dataclass(frozen=True)
class Selection:
    """The runs that the user asked for, in any store."""

    where: str | None = None
    # Bounds on when a run started, as `periods.instant` reads them.
    since: str | date | None = None
    until: str | date | None = None
    timezone: str | None = None
    # For a condition that an agent wrote.
    confinement: Confinement | None = None

    @property
    def bounds(self) -> dict[str, str | date]:
        given = {"--since": self.since, "--until": self.until}
        return {flag: time for flag, time in given.items() if time is not None}

    @property
    def described(self) -> str:
        """Empty if it takes every run."""
        times = (f"{flag} {time}" for flag, time in self.bounds.items())
        return " ".join(filter(None, (self.where, *times)))


@dataclass(frozen=True)
class Runs:
    """A selection in one open store. Its queries read the runs as `_selected`, which has the
    columns of `runs` and a `group_key`. Any number of them can be in use at once."""

    connection: Connection
    selection: Selection
    names: Names
    # SQL for the runs, and for the value of each name that they are grouped by.
    source: str
    key: Mapping[str, str]

    @property
    def by(self) -> list[str]:
        return list(self.key)

    def key_columns(self, taken: Collection[str]) -> list[str]:
        """The names in `by` as columns. A label may be called `agent`, as another column is."""
        return [f"by_{name}" if name.lower() in taken else name for name in self.key]

    def grouped(self, by: Sequence[str]) -> Self:
        """Where data sets share a task id, the key's task is `dataset/task`."""
        if list(by) == self.by:
            return self
        key = {name: self.names.grouping(name) for name in by}
        lowered = {name.lower(): name for name in by}
        if "task" in lowered and "dataset" not in lowered and self.share_task_ids:
            key[lowered["task"]] = _QUALIFIED_TASK
        return replace(self, key=key)

    def narrowed(self, condition: str) -> Self:
        """Those that also meet a condition of tracekit's own, which may read `group_key`."""
        kept = self.text(f"select * exclude (group_key) from _selected where {condition}")
        return replace(self, source=kept)

    def without(self, others: "Runs") -> Self:
        return self.narrowed(f"run_id not in (select run_id from ({others.source}))")

    def text(self, query: str) -> str:
        fields = ", ".join(f"{identifier(name)} := {value}" for name, value in self.key.items())
        return f"""with _selected as not materialized (
            select struct_pack({fields or "everything := true"}) as group_key, *
            from ({self.source}) as chosen
        ) from ({query})"""

    def sql(self, query: str, **parameters: object) -> Relation:
        return self.connection.sql(self.text(query), params=parameters or None)

    def rows(self, query: str, **parameters: object) -> list[Row]:
        return dicts(self.connection.execute(self.text(query), parameters))

    def scalar(self, query: str, **parameters: object) -> Any:
        return scalar(self.connection, self.text(query), parameters)

    def keyed(self, query: str, order: str, **parameters: object) -> list[Row]:
        """A query's rows, each with its group's `key` in place of `group_key`."""
        named = f"select {text_key(self.by)} as key, * exclude (group_key) from ({query})"
        rows = self.rows(f"{named} order by {order}", **parameters)
        return [row | {"key": tuple(row["key"])} for row in rows]

    def by_key(self, value: str, source: str) -> dict[Key, Any]:
        """An aggregate for each group, over a source that has `group_key`."""
        query = f"select {text_key(self.by)} as key, {value} as value from {source} group by key"
        return {tuple(row["key"]): row["value"] for row in self.rows(query)}

    @cached_property
    def share_task_ids(self) -> bool:
        """Whether one id stands for tasks of several data sets."""
        return bool(self.scalar(_IDS_ARE_SHARED))

    @property
    def call_keys(self) -> dict[str, str]:
        """The names in `by` that a model call has a value of its own for, with the SQL for that."""
        return {name: "model" for name in self.by if name.lower() == "model"} | {
            name: value for name, value in self.key.items() if self.names.is_period(name)
        }

    @cached_property
    def in_several_groups(self) -> int:
        """How many runs have calls in more than one group."""
        differ = " or ".join(f"min({value}) <> max({value})" for value in self.call_keys.values())
        query = f"""select count(*) from (
            select run_id from llm_calls semi join _selected using (run_id)
            group by run_id having {differ})"""
        return int(self.scalar(query)) if differ else 0


def select(connection: Connection, selection: Selection, by: Sequence[str] = ()) -> Runs:
    """A label can be named like a column, in `by` and in the condition."""
    if not isinstance(selection.where, str | None):
        raise wrong_type("where", "a SQL condition as text", selection.where)
    zone = time_zone(connection, selection.timezone or os.environ.get("TRACEKIT_TIMEZONE"))
    names = Names(connection, zone)
    where = selection.where
    source = _where_query(names, where, selection.confinement) if where else "from runs"
    for flag, time in selection.bounds.items():
        side = ">=" if flag == "--since" else "<"
        source = f"from ({source}) where started_at {side} {instant(flag, time, zone)}"
    return Runs(connection, selection, names, source, {}).grouped(by)


def _where_query(names: Names, where: str, confinement: Confinement | None) -> str:
    """A query for the runs that meet the user's condition. A mistake in that shows here."""
    require_utf8(where)
    extra = names.in_condition(where)
    added = "".join(f", {value} as {identifier(name)}" for name, value in extra.items())
    runs, condition = f"(select *{added} from runs as chosen)", f"(\n{where}\n)"
    if names.asks_for_tags(where):
        # A run is chosen if the condition holds for any of its tags.
        tags = "(select distinct run_id, tag from notes where tag is not null)"
        tagged = f"select run_id from {runs} left join {tags} using (run_id) where {condition}"
        condition = f"run_id in ({tagged})"
    columns = ", ".join(map(identifier, names.columns))
    query = f"select {columns} from {runs} as chosen where {condition}"
    with sql_errors("--where", names.known):
        if confinement:
            # A built-in name can stand for a query over a private view.
            private = re.findall(r"from (_\w+)", " ".join(names.built_in.values()))
            chosen = confinement.table_of(
                names.connection, query, "select run_id from _given", private
            )
            return f"from runs semi join {chosen} using (run_id)"
        if len(names.connection.extract_statements(query)) > 1:
            raise TracekitError("--where takes one SQL condition, such as \"task = 'refund'\".")
        scalar(names.connection, f"select count(*) from ({query})")
    return query


def text_key(by: Sequence[str]) -> str:
    """SQL for some of `group_key`'s values, as a list of text."""
    return f"[{', '.join(f'group_key.{identifier(name)}::varchar' for name in by)}]::varchar[]"


def qualified_task(dataset: str | None, task: str) -> str:
    """The same name as `Runs.grouped` gives a task whose id is shared."""
    return task if dataset is None or task.startswith(f"{dataset}/") else f"{dataset}/{task}"


@contextmanager
def sql_errors(what: str, names: Sequence[str] = ()) -> Iterator[None]:
    """Words a mistake in the user's own SQL."""
    try:
        yield
    except duckdb.Error as problem:
        message = str(problem).strip()
        if "read-only mode" in message:
            message = "The store is read-only here; only `ingest` and `forget` change it."
        elif names:
            # The rest quotes the query around the condition, which the user did not write.
            message = message.splitlines()[0]
            if unknown := re.search(r'column "(.*)" (was )?not found', message):
                message = f"{unknown_name(unknown[1], names)} Text goes in 'single quotes'."
        raise TracekitError(f"{what}: {message}") from None
