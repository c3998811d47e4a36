"""Questions about many runs."""

from collections.abc import Sequence
from typing import Any

from tracekit._analysis.ordering import natural_key, naturally
from tracekit._analysis.selection import select, sql_errors
from tracekit._sql import Connection, Relation, dicts, identifier, queries

Row = dict[str, Any]
# A group's values, as the text that the list of runs filters on.
Key = tuple[str | None, ...]

# Scripts may read columns by position, so these follow the failure classes and pass^k.
_LAST = "tasks, mean_score, task_ci_low, task_ci_high, task_se, task_ci_note, total_cost_usd"
_PRIVATE = "_simulated_runs, _llm_calls, _tool_calls, _known_tokens, _known_cost_usd"


def report(
    connection: Connection, by: Sequence[str], where: str | None = None, pass_k: int | None = None
) -> Relation:
    select(connection, where, by)
    figures = _figures(_task_sums("from _selected"), pass_k)
    chances = "pass_hat_k, pass_at_k, " if pass_k else ""
    return connection.sql(
        f"""select {"unnest(group_key), " if by else ""}
            * exclude (group_key, failure_classes, {chances}{_LAST}, {_PRIVATE}),
            coalesce(failure_classes, '{{}}'::json) as failure_classes, {chances}{_LAST}
        from ({figures}) left join ({queries.text("report/failure_classes")}) using (group_key)
        order by {key_order(by)}""",
        params={"k": pass_k} if pass_k else None,
    )


def key_order(by: Sequence[str]) -> str:
    return ", ".join(naturally(f"group_key.{identifier(name)}") for name in by) or "group_key"


def figures_by(
    connection: Connection,
    groupings: Sequence[Sequence[str]],
    where: str | None = None,
    pass_k: int | None = None,
) -> list[list[Row]]:
    """The figures of `report` for several groupings, from one reading of the runs. Each row has
    its group's `key`, apart from the figures, since a label may be named like one."""
    names = list({name.lower(): name for by in groupings for name in by}.values())
    select(connection, where, names)
    keys = ", ".join(
        f"{{level: {level}, key: {text_key(by)}}}" for level, by in enumerate(groupings)
    )
    finest = _task_sums("from _selected")
    merged = f"""
        select group_key, dataset, task, sum(columns(* exclude (group_key, dataset, task)))
        from (select * replace (unnest([{keys}]) as group_key) from ({finest}))
        group by group_key, dataset, task"""
    query = f"select unnest(group_key), * exclude (group_key) from ({_figures(merged, pass_k)})"
    found: list[list[Row]] = [[] for _ in groupings]
    for row in dicts(connection.sql(query, params={"k": pass_k} if pass_k else None)):
        found[row.pop("level")].append(row | {"key": tuple(row["key"])})
    return [sorted(rows, key=lambda row: list(map(natural_key, row["key"]))) for rows in found]


def text_key(by: Sequence[str]) -> str:
    """SQL for some of `group_key`'s values, as a list of text."""
    return f"[{', '.join(f'group_key.{identifier(name)}::varchar' for name in by)}]::varchar[]"


def figures_of(connection: Connection, grouped_runs: str, parameters: object) -> list[Row]:
    """The figures of any runs that have a `group_key`."""
    return dicts(connection.sql(_figures(_task_sums(grouped_runs)), params=parameters))


def _task_sums(grouped_runs: str) -> str:
    sums = queries.model("across_runs/_task_sums").select
    return f"with _grouped_runs as ({grouped_runs}) from ({sums})"


def _figures(task_sums: str, pass_k: int | None = None) -> str:
    """The query behind `pass_rates` and `call_counts`, over other runs or groups."""
    rows = f"({queries.model('across_runs/_group_figures').select})"
    if pass_k:
        rows += f" join ({queries.text('report/pass_k')}) using (group_key)"
    return f"with _task_sums as ({task_sums}) from {rows}"


def runs(connection: Connection, where: str | None = None) -> Relation:
    select(connection, where)
    return connection.sql(f"""
        select * exclude (group_key, prompt, final_output) from _selected
        order by {naturally("architecture")}, dataset, {naturally("task")},
            trial, started_at, run_id
    """)


def sql(connection: Connection, query: str, parameters: object = None) -> Relation:
    """Evaluate the result inside `sql_errors` too: some mistakes show only then."""
    with sql_errors("SQL"):
        relation: Relation | None = connection.sql(query, params=parameters)
    return connection.sql("select null as done where false") if relation is None else relation
