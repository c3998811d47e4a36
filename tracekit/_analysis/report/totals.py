"""What groups of runs spent in all. By model and by day, a run is split by its calls."""

from collections.abc import Sequence

from tracekit._analysis.groups import Key, Row, key_order, text_key
from tracekit._analysis.names import Names, day_of
from tracekit._analysis.selection import select
from tracekit._sql import Connection, Relation, dicts, identifier, queries, scalar


def totals(connection: Connection, by: Sequence[str], where: str | None = None) -> Relation:
    return connection.sql(f"""
        select {"unnest(group_key), " if by else ""}* exclude (group_key, is_total)
        from ({_query(connection, by, where)}) where not is_total order by {key_order(by)}
    """)


def totals_with_sum(connection: Connection, by: Sequence[str], where: str | None) -> list[Row]:
    """Each group with its `key`, and a last row over all of them."""
    query = f"""
        select {text_key(by)} as key, * exclude (group_key)
        from ({_query(connection, by, where)}) order by is_total, {key_order(by)}"""
    return [row | {"key": tuple(row["key"])} for row in dicts(connection.sql(query))]


def unpriced_runs(connection: Connection, by: Sequence[str]) -> dict[Key, int]:
    """How many runs of each group in `_selected` spent something that has no price."""
    query = f"""select {text_key(by)}, count(distinct run_id)
        from ({queries.text("report/spent_pieces")}) where unpriced group by group_key"""
    return {tuple(key): count for key, count in connection.execute(query).fetchall()}


def spanning_runs(connection: Connection, by: Sequence[str]) -> int:
    """How many runs in `_selected` have calls in more than one group."""
    own = split_by_call(connection, by).values()
    differ = " or ".join(f"min({value}) <> max({value})" for value in own)
    query = f"""select count(*) from (
        select run_id from llm_calls semi join _selected using (run_id)
        group by run_id having {differ})"""
    return int(scalar(connection, query)) if own else 0


def split_by_call(connection: Connection, by: Sequence[str]) -> dict[str, str]:
    """The names that a call has a value of its own for, with the SQL for that."""
    names = Names(connection)
    return {name: "model" for name in by if name.lower() == "model"} | {
        name: day_of("started_at") for name in by if names.is_day(name)
    }


def _query(connection: Connection, by: Sequence[str], where: str | None) -> str:
    select(connection, where, by)
    own = split_by_call(connection, by)
    fields = ", ".join(
        f"{identifier(name)} := {own.get(name, f'group_key.{identifier(name)}')}" for name in by
    )
    key = f"struct_pack({fields})" if by else "group_key"
    pieces = f"select * replace ({key} as group_key) from ({queries.text('report/spent_pieces')})"
    return f"with _keyed_pieces as ({pieces}) from ({queries.text('report/spent_totals')})"
