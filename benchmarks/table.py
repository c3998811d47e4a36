"""The rows of the Markdown table that the benchmarks print."""

from dataclasses import dataclass

from benchmarks.timing import Cost

HEADING = "| Work | Measured | Baseline | Ratio | Target | |\n|---|---|---|---|---|---|"
NOT_MEASURED = "not measured"


@dataclass(frozen=True)
class Row:
    work: str
    measured: str
    baseline: str = ""
    ratio: str = ""
    target: str = ""
    verdict: str = ""

    def __str__(self) -> str:
        return f"| {' | '.join(vars(self).values())} |"


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def ratio_row(
    work: str, ours: float, name: str, theirs: float, limit: float | None, unit: str
) -> Row:
    figures = f"{ours:,.2f} {unit}", f"{name}: {theirs:,.2f} {unit}", f"{ours / theirs:.2f}x"
    if limit is None:
        return Row(work, *figures)
    return Row(work, *figures, f"at most {limit:g}x", verdict(ours / theirs <= limit))


def time_row(work: str, ours: Cost, name: str, theirs: Cost, limit: float | None = None) -> Row:
    return ratio_row(work, ours.seconds, name, theirs.seconds, limit, "s")


def limit_row(work: str, used: float, limit: float, unit: str, digits: int, aside: str = "") -> Row:
    measured = f"{used:,.{digits}f} {unit}" + (f" ({aside})" if aside else "")
    return Row(work, measured, target=f"at most {limit:,g} {unit}", verdict=verdict(used <= limit))


def memory_row(work: str, cost: Cost, megabytes: float, aside: str = "") -> Row:
    return limit_row(f"Peak memory, {work}", cost.peak_bytes / 1e6, megabytes, "MB", 0, aside)


def lead_row(work: str, measured: str, baseline: str, lead: float | None, least: float) -> Row:
    """How many times as fast we are as another tool, which may not be at hand."""
    target = f"at least {least:g}x as fast"
    if lead is None:
        return Row(work, measured, baseline, target=target, verdict=NOT_MEASURED)
    return Row(work, measured, baseline, f"{lead:.1f}x", target, verdict(lead >= least))
