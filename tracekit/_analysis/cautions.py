"""What a reader must know before trusting a grouping of runs."""

from collections.abc import Iterator, Sequence

from tracekit._analysis.groups import text_key
from tracekit._analysis.names import Names, words_of
from tracekit._analysis.report import totals
from tracekit._analysis.selection import task_ids_are_shared
from tracekit._sql import Connection, dicts, literal, queries, scalar


def about_names(connection: Connection, by: Sequence[str], where: str | None) -> Iterator[str]:
    """Labels that are named like a column."""
    names = Names(connection)
    for name in filter(names.clashes, by):
        if names.label_wins(name):
            yield f"{name} is the label here. The column of that name is runs.{name}."
        else:
            yield f"{name} is the column here. The label of that name is label.{name}."
    for name in filter(names.clashes, words_of(where or "")):
        yield (
            f"In --where, {name} is the column of `runs`. "
            f"For the label of that name, write (labels ->> {literal(name)})."
        )


def about_tasks(connection: Connection, runs: str = "from _selected") -> Iterator[str]:
    """Task ids that seem to stand for several tasks."""
    query = (
        f"with _runs as not materialized ({runs}) from ({queries.text('selection/doubtful_tasks')})"
    )
    for row in dicts(connection.sql(query)):
        one, other = (" ".join(row[prompt].split())[:60] for prompt in ("one", "other"))
        others = f" and {row['tasks'] - 1:,} more" if row["tasks"] > 1 else ""
        yield (
            f"Task {row['task']}{others} may stand for different tasks, yet each id counts as one: "
            f"one run's prompt begins “{one}” and another's “{other}”. If they come from "
            "different data sets, ingest each with --label dataset=NAME."
        )


def about_pairing(connection: Connection, sides: Sequence[str]) -> Iterator[str]:
    """Where the sides are themselves data sets, only an id can pair their tasks."""
    if "dataset" in map(str.lower, sides) and task_ids_are_shared(connection):
        yield (
            "Tasks of different data sets are paired by their ids here. "
            "The comparison holds only if one id means the same task in each."
        )


def about_spanning(connection: Connection, by: Sequence[str]) -> Iterator[str]:
    """Runs in `_selected` whose calls belong to more than one group."""
    if count := totals.spanning_runs(connection, by):
        names = " and ".join(totals.split_by_call(connection, by))
        yield (
            f"A run counts whole under its first {names}, and {count:,} had more than one. "
            "`tracekit report --totals` splits them by their calls."
        )


def pooled_models(connection: Connection, by: Sequence[str], runs: str = "from _selected") -> str:
    """The models that one group pools, if any does."""
    query = f"""
        select list_sort(list(distinct model)) as models from ({runs}) where model is not null
        group by {text_key(by)} having len(models) > 1 order by models limit 1"""
    models = scalar(connection, query) or []
    return ", ".join(models[:3]) + (", …" if models[3:] else "")
