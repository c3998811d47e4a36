"""The figures of groups of runs: the queries behind `pass_rates` and `call_counts`, over any."""

from collections.abc import Sequence

from tracekit._analysis.columns import MEASURES
from tracekit._analysis.ordering import natural_key
from tracekit._analysis.selection import Runs, text_key
from tracekit._sql import Row, queries

_MEANS = {measure.name: measure.mean_of for measure in MEASURES if measure.mean_of}


def figures_by(
    runs: Runs, groupings: Sequence[Sequence[str]], pass_k: int | None = None
) -> list[list[Row]]:
    """The figures for several groupings, from one reading of the runs. Each row has its group's
    `key`, apart from the figures, since a label may be named like one."""
    runs = runs.grouped(list({name.lower(): name for by in groupings for name in by}.values()))
    keys = ", ".join(
        f"{{level: {level}, key: {text_key(by)}}}" for level, by in enumerate(groupings)
    )
    merged = f"""
        select group_key, dataset, task, sum(columns(* exclude (group_key, dataset, task)))
        from (select * replace (unnest([{keys}]) as group_key) from ({task_sums()}))
        group by group_key, dataset, task"""
    query = f"select unnest(group_key), * exclude (group_key) from ({figures(merged, pass_k)})"
    found: list[list[Row]] = [[] for _ in groupings]
    for row in runs.rows(query):
        found[row.pop("level")].append(row | {"key": tuple(row["key"])})
    return [sorted(rows, key=lambda row: list(map(natural_key, row["key"]))) for rows in found]


def task_sums() -> str:
    """A query for what the runs of each group and task in `_selected` add up to."""
    values = (f"try_cast({sql} as decimal(30, 15)) as exact_{name}" for name, sql in _MEANS.items())
    sums = queries.model("across_runs/_task_sums").select
    return f"with _grouped_runs as (select *, {', '.join(values)} from _selected) from ({sums})"


def figures(sums: str, pass_k: int | None) -> str:
    """A query for each group's figures, from such sums."""
    means = ", ".join(f"sum_{name} / runs_with_{name} as {name}" for name in _MEANS)
    rows = f"({queries.model('across_runs/_group_figures').select})"
    if pass_k:
        chances = queries.text("report/pass_k").replace("$k", str(int(pass_k)))
        rows += f" join ({chances}) using (group_key)"
    return f"with _task_sums as ({sums}) select *, {means} from {rows}"
