"""A query as DuckDB's parser sees it."""

import json
from collections.abc import Iterator
from typing import Any

from tracekit._sql import Connection, scalar

Node = dict[str, Any]


def parse(connection: Connection, sql: str) -> Node:
    """Its `statements`, or an `error_type` and `error_message`. Only queries can be parsed."""
    query = "select json_serialize_sql(?::varchar, skip_null := true)"
    return dict(json.loads(scalar(connection, query, [sql])))


def nodes(tree: Node) -> Iterator[tuple[Node, frozenset[str]]]:
    """Each node, with the names of the common table expressions that it can see."""
    pending: list[tuple[Any, frozenset[str]]] = [(tree, frozenset())]
    while pending:
        node, visible = pending.pop()
        if isinstance(node, list):
            pending += ((each, visible) for each in node)
        elif isinstance(node, dict):
            for each in node.get("cte_map", {}).get("map", ()):
                pending.append((each["value"], visible))
                visible |= {each["key"].lower()}
            if node.get("type") == "RECURSIVE_CTE_NODE":
                visible |= {node["cte_name"].lower()}
            yield node, visible
            pending += ((value, visible) for key, value in node.items() if key != "cte_map")


def tables(tree: Node) -> list[str]:
    """The tables and views that are read, in the order in which they are written."""
    found = sorted(
        (node["query_location"], node["table_name"].lower())
        for node, visible in nodes(tree)
        if node.get("type") == "BASE_TABLE"
        and (node.get("schema_name") or node["table_name"].lower() not in visible)
    )
    return list(dict.fromkeys(name for _, name in found))
