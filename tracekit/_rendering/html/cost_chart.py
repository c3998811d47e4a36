"""The bars of the cost over time. They stand on a calendar, so a quiet stretch shows as a gap."""

from dataclasses import dataclass
from datetime import date

from tracekit._analysis.report.totals import Spending
from tracekit._rendering.figures import known_part, plural
from tracekit._rendering.html.site import Site
from tracekit._sql import Row

# Each measure's name, and the count of the runs that its sum leaves something out of.
_MEASURES = {
    "priced_cost_usd": ("cost", "unpriced_runs"),
    "input_tokens": ("input tokens", "runs_without_tokens"),
    "llm_calls": ("model calls", ""),
}


@dataclass(frozen=True)
class Bar:
    name: str
    link: str
    place: int
    value: float
    text: str
    runs: str
    is_partial: bool


@dataclass(frozen=True)
class CostChart:
    measure: str
    period: str
    zone: str
    bars: list[Bar]
    undated_runs: int

    @property
    def places(self) -> int:
        return self.bars[-1].place + 1

    @property
    def highest(self) -> Bar:
        return max(self.bars, key=lambda bar: bar.value)


def cost_chart(site: Site, spent: Spending, measure: str) -> CostChart:
    (period,), (label, lacking) = spent.by, _MEASURES[measure]
    dated = [row for row in spent.groups if row["key"][0]]

    def bar(row: Row) -> Bar:
        (name,), unknown = row["key"], row.get(lacking, 0)
        return Bar(
            f"the week of {name}" if period == "week" else name,
            site.spenders(spent.by, row["key"]),
            _place(period, name) - _place(period, dated[0]["key"][0]),
            row[measure] or 0,
            "unknown" if row[measure] is None else known_part(measure, row[measure], unknown),
            plural(row["runs"], "run"),
            bool(unknown),
        )

    undated = sum(row["runs"] for row in spent.groups if not row["key"][0])
    return CostChart(label, period, spent.zone, list(map(bar, dated)), undated)


def _place(period: str, name: str) -> int:
    if period == "month":
        return 12 * int(name[:4]) + int(name[5:])
    return date.fromisoformat(name).toordinal() // (7 if period == "week" else 1)
