"""The order in which people expect names: numbers by value, and task_2 before task_10."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tracekit._sql import Row, identifier

_DIGITS = 24
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"


def naturally(expression: str, direction: str = "asc") -> str:
    """ORDER BY terms for an expression of any type. Null comes last."""
    text = f"({expression})::varchar"
    padded = f"regexp_replace({text}, '(\\d+)', '{'0' * _DIGITS}\\1', 'g')"
    terms = (
        f"case when regexp_full_match({text}, '{_NUMBER}') then try_cast({text} as double) end",
        f"regexp_replace({padded}, '0*(\\d{{{_DIGITS}}})', '\\1', 'g')",
        text,
    )
    return ", ".join(f"{term} {direction} nulls last" for term in terms)


# A join that gives `task_place`. Tasks are far fewer than runs, and a natural order is costly.
WITH_TASK_PLACE = f"""left join (
    select task, row_number() over (order by {naturally("task")}) as task_place
    from (select distinct task from _selected where task is not null)
) using (task)"""


def key_order(by: Sequence[str]) -> str:
    return ", ".join(naturally(f"group_key.{identifier(name)}") for name in by) or "group_key"


def natural_key(name: str | None) -> tuple[int, float, str, str]:
    """The same order, for `sorted`."""
    if name is None:
        return 2, 0.0, "", ""
    padded = re.sub("[0-9]+", lambda digits: digits[0].zfill(_DIGITS), name)
    if re.fullmatch(_NUMBER, name, re.ASCII):
        return 0, float(name), padded, name
    return 1, 0.0, padded, name


def grouped(rows: Iterable[Row], key: Callable[[Row], Any]) -> dict[Any, list[Row]]:
    """In order of first appearance. A key that no row has gives no rows."""
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups
