"""The gate's checks that need no grades: incidents, time, and a change from the baseline."""

from collections.abc import Iterable, Iterator, Mapping

from tracekit._analysis.health.incidents import incident_name
from tracekit._analysis.selection import Key, Runs
from tracekit._sql import Row, literal
from tracekit.errors import TracekitError

Verdict = tuple[str, bool, str]

ANY_KIND = "any"
_KINDS = """tool_error declined interrupted provider_error step_error run_error loop cut_off
    compaction cache_miss""".split()  # noqa: SIM905
# Each limit's aggregate, its column of `runs`, and what it is called.
_TIMES = {
    "max-mean-duration": ("avg({})", "duration_s", "A run takes"),
    "max-p95-duration": ("quantile_cont({}, 0.95)", "duration_s", "95% of the runs take up to"),
    "max-mean-active": ("avg({})", "active_s", "A run's calls take"),
}


def incident_rates(given: Iterable[str]) -> dict[str, float] | None:
    """From RATE or KIND=RATE."""
    try:
        pairs = (each.rpartition("=") for each in given)
        return {kind.strip() or ANY_KIND: float(rate) for kind, _, rate in pairs} or None
    except ValueError:
        raise TracekitError(
            "--max-incident-rate is a share of the runs, such as 0.1 or tool_error=0.1."
        ) from None


def incident_limits(runs: Runs, limits: Mapping[str, float]) -> Iterator[tuple[Key, Verdict]]:
    for kind, most in limits.items():
        if not 0 <= most <= 1:
            raise TracekitError("--max-incident-rate is a share from 0 to 1, such as 0.1.")
        of_kind = "true" if kind == ANY_KIND else f"kind = {literal(kind)}"
        # A mistyped kind would always pass. A log may record kinds of its own.
        if kind not in (ANY_KIND, *_KINDS) and not runs.scalar(f"from incidents where {of_kind}"):
            raise TracekitError(f"{kind!r} is no kind of incident. They are {', '.join(_KINDS)}.")
        hit = f"run_id in (select run_id from incidents where {of_kind})"
        name = "max-incident-rate" + f" {kind}" * (kind != ANY_KIND)
        what = "an incident" if kind == ANY_KIND else kind
        # A result without a transcript shows no incidents, whatever happened.
        figures = f"[count(llm_calls) filter ({hit}), count(llm_calls), count(*)]"
        for key, (hits, size, total) in runs.by_key(figures, "_selected").items():
            seen = size and f"{hits:,} of {size:,} runs have {what} ({hits / size:.1%})"
            detail = f"{seen or 'Incidents are unknown'}; the limit is {most:.1%}."
            if 0 < size < total:
                detail += f" That leaves out {total - size:,} without transcripts."
            yield key, (name, size > 0 and hits / size <= most, detail)


def time_limits(runs: Runs, limits: Mapping[str, float | None]) -> Iterator[tuple[Key, Verdict]]:
    """What cannot be measured does not pass."""
    for name, most in limits.items():
        if most is None:
            continue
        aggregate, column, subject = _TIMES[name]
        figures = f"({aggregate.format(column)}, count(*) - count({column}), count(*))"
        for key, (value, lacking, size) in runs.by_key(figures, "_selected").items():
            seen = "Time is unknown" if value is None else f"{subject} {round(value, 3):,} s"
            detail = f"{seen}; the limit is {most:,.6g} s."
            if value is not None and lacking:
                detail += f" That leaves out {lacking:,} of {size:,} runs without times."
            yield key, (name, value is not None and round(value, 9) <= most, detail)


def worsened(rows: list[Row]) -> tuple[bool, str]:
    """From one group's rows of `health --against`."""
    if not (tried := sum(row["is_tried"] for row in rows)):
        return False, "The runs have no grades, and are too few to compare in any other way."
    if not (worse := [row for row in rows if row["verdict"] == "worse"]):
        return True, f"No grades. None of {tried:,} tests of incidents, cost and time shows a rise."
    named, more = "; ".join(map(_rise, worse[:5])), f"; and {len(worse) - 5:,} more"
    return False, f"No grades. Worse than the baseline: {named}{more * bool(worse[5:])}."


def _rise(row: Row) -> str:
    name, old, new = incident_name(row), row["against_value"], row["value"]
    if not row["is_mean"]:
        return f"{name}, from {old:.0%} to {new:.0%} of the runs"
    return name + (f", up {new / old - 1:.0%}" if old else "")
