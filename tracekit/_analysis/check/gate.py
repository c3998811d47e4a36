"""The checks of `tracekit check`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from tracekit._analysis import cautions
from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.check import baseline, ungraded
from tracekit._analysis.check.ungraded import Verdict
from tracekit._analysis.compare.conclusion import percents
from tracekit._analysis.groups import figures_by
from tracekit._analysis.report.leads import grader_errors
from tracekit._analysis.report.totals import unpriced_runs
from tracekit._analysis.selection import Key, Runs, Selection, select
from tracekit._database import Database
from tracekit._sql import Connection, Row
from tracekit.errors import TracekitError

_COLUMNS = {"group": "varchar", "check": "varchar", "passed": "boolean", "detail": "varchar"}
_ALL_RUNS = "all runs"


@dataclass(frozen=True, kw_only=True)
class Gate:
    min_pass_rate: float | None = None
    # A count from 1 up, and a share of the runs below that.
    max_incomplete: float | None = None
    max_mean_tokens: float | None = None
    max_mean_cost: float | None = None
    max_total_cost: float | None = None
    # A share of the runs, or one for each kind of incident.
    max_incident_rate: float | Mapping[str, float] | None = None
    max_mean_duration: float | None = None
    max_p95_duration: float | None = None
    max_mean_active: float | None = None
    no_violations: bool = False
    baseline: Database | None = None
    # Without `baseline`, it selects from the store that is checked.
    baseline_where: str | None = None

    def __post_init__(self) -> None:
        if all(value is None or value is False or value == {} for value in vars(self).values()):
            raise TracekitError(
                "There is nothing to check. Give --min-pass-rate, --max-incomplete, "
                "--max-mean-tokens, --max-mean-cost, --max-total-cost, --max-incident-rate, "
                "--max-mean-duration, --max-p95-duration, --max-mean-active, --no-violations "
                "or --baseline."
            )
        if self.min_pass_rate is not None and not 0 <= self.min_pass_rate <= 1:
            raise TracekitError("--min-pass-rate is a share from 0 to 1, such as 0.9.")


def check(
    connection: Connection, selection: Selection, by: Sequence[str], gate: Gate
) -> Answer[dict[str, Row]]:
    """A row for each group and check. The details are each group's figures, by its name."""
    if gate.baseline_where and not (gate.baseline or selection.described):
        raise TracekitError(
            "--baseline-where needs --baseline, or else --where to pick the new runs of this store."
        )
    runs = select(connection, selection, by)
    (groups,) = figures_by(runs, [by])
    violations = "violations join _selected using (run_id)"
    broken = runs.by_key("count(*)", violations) if gate.no_violations else {}
    costed = gate.max_mean_cost is not None or gate.max_total_cost is not None
    unpriced = unpriced_runs(runs) if costed else {}
    rows = list(_underived(connection, "the store"))
    without_grades = _ungraded_limits(runs, gate)
    now = before = None
    if gate.baseline or gate.baseline_where:
        now = baseline.results(runs, by)
        with gate.baseline.read() if gate.baseline else nullcontext(connection) as earlier:
            before = baseline.earlier_results(earlier, gate.baseline_where, runs, now)
            rows += _underived(earlier, "the baseline") if gate.baseline else ()
    for figures in groups:
        key = figures["key"]
        verdicts = [
            *_outcome_limits(gate, figures),
            *_use_limits(gate, figures, unpriced.get(key, 0)),
            *without_grades[key],
        ]
        if gate.no_violations:
            count = broken.get(key, 0)
            verdicts.append(
                ("no-violations", not count, f"Violations of supervision rules: {count:,}.")
            )
        if now and before:
            passed, detail = baseline.regression(now, before, key)
            if gate.min_pass_rate is None and not (now.health and before.health):
                detail += _grader_errors(figures) + _left_out(gate, figures) * passed
            verdicts.append(("baseline", passed, detail))
        rows += [(_group_name(by, key), *verdict) for verdict in verdicts]
    if not groups:
        rows.append((_ALL_RUNS, "selection", False, "No run is selected."))
    return answer(
        runs,
        [dict(zip(_COLUMNS, row, strict=True)) for row in rows],
        _COLUMNS,
        checks=[cautions.doubtful_tasks] if now else [],
        details={_group_name(by, figures["key"]): figures for figures in groups},
    )


def _ungraded_limits(runs: Runs, gate: Gate) -> dict[Key, list[Verdict]]:
    rates = gate.max_incident_rate
    by_kind = {ungraded.ANY_KIND: rates} if isinstance(rates, int | float) else rates or {}
    times = {
        "max-mean-duration": gate.max_mean_duration,
        "max-p95-duration": gate.max_p95_duration,
        "max-mean-active": gate.max_mean_active,
    }
    verdicts = defaultdict(list)
    for key, each in (*ungraded.incident_limits(runs, by_kind), *ungraded.time_limits(runs, times)):
        verdicts[key].append(each)
    return verdicts


def _underived(connection: Connection, place: str) -> Iterator[tuple[str, str, bool, str]]:
    """Such a run has no columns for --where to test, so any selection might have held it."""
    if count := cautions.underived_runs(connection):
        detail = (
            f"{count:,} run{'s' * (count > 1)} in {place} could not be derived, and so not judged. "
            "See `underived_runs`, then use `tracekit rebuild` or `tracekit forget`."
        )
        yield _ALL_RUNS, "derived", False, detail


def _outcome_limits(gate: Gate, figures: Row) -> Iterator[Verdict]:
    """What cannot be measured does not pass."""
    if (least := gate.min_pass_rate) is not None:
        rate, graded = figures["pass_rate"], figures["passed"] + figures["failed"]
        shown, bar = percents(rate or 0, least, places=1)
        seen = f"{figures['passed']:,} of {graded:,} passed ({shown})"
        seen = seen if graded else "No run is graded"
        passed = bool(graded and rate >= least)
        aside = _grader_errors(figures) + _left_out(gate, figures)
        yield "min-pass-rate", passed, f"{seen}; the bar is {bar}.{aside}"
    if (most := gate.max_incomplete) is not None:
        count, runs, is_share = figures["incomplete"], figures["runs"], 0 < most < 1
        limit = f"{most:.1%}" if is_share else f"{most:g}"
        detail = f"{count:,} of {runs:,} runs are incomplete; the limit is {limit}."
        yield "max-incomplete", (count / runs if is_share else count) <= most, detail


def _grader_errors(figures: Row) -> str:
    return f" {grader_errors(figures, places=1)}".rstrip()


def _left_out(gate: Gate, figures: Row) -> str:
    counts = {kind: figures[kind] for kind in ("incomplete", "ungraded") if figures[kind]}
    if not counts:
        return ""
    listed = " and ".join(f"{count:,} {kind}" for kind, count in counts.items())
    runs, them = ("run", "it") if sum(counts.values()) == 1 else ("runs", "them")
    passed, every = figures["passed"], figures["runs"]
    text = (
        f" That leaves out {listed} {runs}; with {them}, "
        f"{passed:,} of {every:,} passed ({percents(passed / every, places=1)[0]})."
    )
    if gate.max_incomplete is None and "incomplete" in counts:
        text += " Limit incomplete runs with --max-incomplete."
    return text


def _use_limits(gate: Gate, figures: Row, unpriced: int) -> Iterator[Verdict]:
    if (most := gate.max_mean_tokens) is not None:
        mean, lacking = figures["mean_tokens"], figures["runs"] - figures["runs_with_tokens"]
        seen = "Tokens are unknown" if mean is None else f"A run takes {mean:,.1f} tokens"
        detail = f"{seen}; the limit is {most:,.0f}."
        if mean is not None and lacking:
            detail += f" The mean leaves out {lacking:,} of {figures['runs']:,} runs without usage."
        yield "max-mean-tokens", mean is not None and mean <= most, detail
    for name, most, cost, subject in (
        ("max-mean-cost", gate.max_mean_cost, figures["mean_cost_usd"], "A run costs"),
        ("max-total-cost", gate.max_total_cost, figures["sum_cost"], "The runs cost"),
    ):
        if most is None:
            continue
        if cost is None or unpriced:
            lacking = f"{unpriced or figures['runs']:,} of {figures['runs']:,} runs have no price"
            yield name, False, f"Cost is unknown: {lacking}. Give prices to `ingest --prices`."
        else:
            detail = f"{subject} ${cost:,.6g}; the limit is ${most:,.6g}."
            yield name, round(cost, 12) <= most, detail


def _group_name(by: Sequence[str], key: Key) -> str:
    return ", ".join(f"{name}={value}" for name, value in zip(by, key, strict=True)) or _ALL_RUNS
