"""Which runs a report covers, and how it groups them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb

from tracekit._analysis.names import Names, unknown_name
from tracekit._sql import Connection, identifier, queries, scalar
from tracekit.errors import TracekitError

DEFAULT_GROUPS = ("architecture", "task")
_IDS_ARE_SHARED = """select exists (
    select task from _selected where task is not null
    group by task having min(coalesce(dataset, '')) <> max(dataset)
)"""
# Some harnesses' ids already begin with their data set.
_QUALIFIED_TASK = """case when starts_with(task, dataset || '/') then task
    else coalesce(dataset || '/', '') || task end"""


def column_names(by: str | Iterable[str]) -> list[str]:
    parts = [by] if isinstance(by, str) else by
    return list(
        dict.fromkeys(name.strip() for part in parts for name in part.split(",") if name.strip())
    )


def select(connection: Connection, where: str | None = None, by: Sequence[str] = ()) -> None:
    """Defines `_selected`, the chosen runs with a `group_key`.

    A label can be named like a column, in `by` and in `where`. Where data sets share a task id,
    the key's task is `dataset/task`.
    """
    names = Names(connection)
    key = {name: names.grouping(name) for name in by}
    _define_selected(names, where, key)
    lowered = {name.lower(): name for name in by}
    if "task" in lowered and "dataset" not in lowered and task_ids_are_shared(connection):
        _define_selected(names, where, key | {lowered["task"]: _QUALIFIED_TASK})


def task_ids_are_shared(connection: Connection) -> bool:
    """Whether one id stands for tasks of several data sets in `_selected`."""
    return bool(scalar(connection, _IDS_ARE_SHARED))


def qualified_task(dataset: str | None, task: str) -> str:
    """The same name as `select` gives a task whose id is shared."""
    return task if dataset is None or task.startswith(f"{dataset}/") else f"{dataset}/{task}"


def _define_selected(names: Names, where: str | None, key: Mapping[str, str]) -> None:
    fields = ", ".join(f"{identifier(name)} := {value}" for name, value in key.items())
    extra = names.in_condition(where) if where else {}
    added = "".join(f", {value} as {identifier(name)}" for name, value in extra.items())
    runs, condition = f"(select *{added} from runs as chosen)", f"(\n{where or 'true'}\n)"
    if where and names.asks_for_tags(where):
        # A run is chosen if the condition holds for any of its tags.
        tags = "(select distinct run_id, tag from notes where tag is not null)"
        tagged = f"select run_id from {runs} left join {tags} using (run_id) where {condition}"
        condition = f"run_id in ({tagged})"
    query = f"""create or replace temp view _selected as
        select struct_pack({fields or "everything := true"}) as group_key,
            {", ".join(map(identifier, names.columns))}
        from {runs} as chosen where {condition}"""
    with sql_errors("--where", names.known if where else ()):
        if len(names.connection.extract_statements(query)) > 1:
            raise TracekitError("--where takes one SQL condition, such as \"task = 'refund'\".")
        names.connection.execute(query)
        if where:
            scalar(names.connection, "select count(*) from _selected")


def find_run(connection: Connection, name: str) -> str:
    """A run by its id, a unique prefix of that, or its trace file."""
    path = Path(name).expanduser()
    parameters = {"name": name, "path": str(path.parent.resolve() / path.name)}
    found = [
        row[0]
        for row in connection.execute(queries.text("selection/find_run"), parameters).fetchall()
    ]
    if not found or not name:
        raise TracekitError(f"No run's id or file matches {name!r}. `tracekit runs` lists them.")
    if len(found) > 1:
        raise TracekitError(
            f"{name!r} matches {len(found):,} runs: {', '.join(found[:5])}"
            f"{', …' if found[5:] else ''}. Give more of one run's id."
        )
    return str(found[0])


def short_ids(connection: Connection, run_ids: Iterable[str | None]) -> dict[str, str]:
    ids = list(set(filter(None, run_ids)))
    return dict(connection.execute(queries.text("selection/short_ids"), {"ids": ids}).fetchall())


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
