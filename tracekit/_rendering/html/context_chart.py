"""The size of each agent's prompt, call by call, as columns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

from tracekit._analysis.ordering import grouped
from tracekit._sql import Row

# With fewer calls, and no compaction, there is no growth to see.
_FEWEST_CALLS = 10
_MOST_COLUMNS = 100


@dataclass(frozen=True)
class Chart:
    agent: str | None
    calls: int
    calls_a_column: int
    # Of each column's calls, the one with the largest prompt.
    columns: list[Row]
    # By the column that each comes before.
    compactions: dict[int, Row]

    @property
    def peak(self) -> int:
        return int(max(row["input_tokens"] for row in self.columns))


def charts(growth: Sequence[Row]) -> list[Chart]:
    """`growth` is a run's rows of `context_growth`. The busiest agent comes first."""
    found = []
    for rows in grouped(growth, itemgetter("agent_id")).values():
        calls: list[Row] = []
        compactions = {}
        for row in rows:
            if row["kind"] == "call":
                calls.append(row)
            else:
                compactions[len(calls)] = row
        if len(calls) >= (2 if compactions else _FEWEST_CALLS):
            size = math.ceil(len(calls) / _MOST_COLUMNS)
            columns = [
                max(calls[start : start + size], key=itemgetter("input_tokens"))
                for start in range(0, len(calls), size)
            ]
            placed = {math.ceil(before / size): row for before, row in compactions.items()}
            found.append(Chart(rows[0]["agent"], len(calls), size, columns, placed))
    return sorted(found, key=lambda chart: -chart.calls)
