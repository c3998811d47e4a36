"""Whether sides really differ: on each task, on these tasks together, and across tasks."""

from collections.abc import Sequence
from itertools import combinations
from typing import Literal, NamedTuple

from tracekit._analysis import cautions
from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.columns import MEASURES
from tracekit._analysis.compare.sides import TASK_NAME, Comparison, Tasks, find_comparison
from tracekit._analysis.compare.why import WHY_COLUMNS, why_rows
from tracekit._analysis.groups import figures_by, task_sums
from tracekit._analysis.ordering import natural_key, naturally
from tracekit._analysis.selection import Selection, select
from tracekit._analysis.statistics import exact, paired
from tracekit._analysis.statistics.paired import ALPHA, LEAST_TASKS, Counts
from tracekit._sql import Connection, Relation, Row, is_among, queries, relation_of
from tracekit.errors import TracekitError

_COUNTS = ("passed", "failed", "incomplete", "ungraded")
# Scripts may read columns by position, so any other measure goes last.
_FIRST_MEANS = (
    "tool_error_rate mean_llm_calls mean_tool_calls mean_tokens mean_cost_usd mean_duration_s"
)
_PAIRED_MEANS = {"score": "mean_score", "cost": "mean_cost_usd"}
_RATES = {
    **{f"{count}_{side}": "bigint" for side in "ab" for count in _COUNTS},
    **dict.fromkeys(("pass_rate_a", "pass_rate_b", "difference", "p_value"), "double"),
}
_ACROSS_TASKS = {
    "tasks": "bigint",
    **dict.fromkeys(("task_rate_a", "task_rate_b", "task_difference", "task_p_value"), "double"),
    **dict.fromkeys(("difference_low", "difference_high"), "double"),
    "task_verdict": "varchar",
    **dict.fromkeys(("tasks_needed", "trials_a_task_needed"), "bigint"),
    **{
        f"{measure}_{part}": "double"
        for measure in _PAIRED_MEANS
        for part in ("difference", "difference_low", "difference_high", "p_value")
    },
}
_COLUMNS = {
    "task": "varchar",
    **_RATES,
    "p_holm": "double",
    "verdict": "varchar",
    "trials_needed": "bigint",
    **{f"{mean}_{side}": "double" for mean in _FIRST_MEANS.split() for side in "ab"},
    "simulated": "boolean",
    **dict.fromkeys(("mean_score_a", "mean_score_b"), "double"),
    **_ACROSS_TASKS,
    **{f"{measure.name}_{side}": "double" for measure in MEASURES for side in "ab"},
}
_PAIR_COLUMNS = {
    **dict.fromkeys(("side_a", "side_b"), "varchar"),
    **_RATES,
    "p_adjusted": "double",
    "verdict": "varchar",
    **_ACROSS_TASKS,
    "task_p_adjusted": "double",
    "simulated": "boolean",
}


class Compared(NamedTuple):
    # What the rows are of.
    rows_of: Literal["tasks", "pairs", "flips", "why"]
    sides: list[str]
    # Beside the rows of tasks, those of `why`, if they were asked for.
    reasons: list[Row]


def compare(
    connection: Connection,
    selection: Selection,
    sides: Sequence[str],
    on: str | None,
    flips: bool,
    why: bool,
    with_reasons: bool,
) -> Answer[Compared]:
    comparison = find_comparison(select(connection, selection), sides, on)
    if flips and len(sides) != 2:
        raise TracekitError("--flips takes two sides, as in `tracekit compare new old --flips`.")
    if why and (flips or len(comparison.sides) != 2):
        raise TracekitError(
            "--why takes two sides and no --flips, as in `tracekit compare new old --why`."
        )
    details = Compared("pairs", [side.name for side in comparison.sides], [])
    if why:
        rows = relation_of(connection, WHY_COLUMNS, why_rows(comparison)[0])
        details = details._replace(rows_of="why")
    elif flips:
        rows, details = _flips(comparison), details._replace(rows_of="flips")
    elif len(sides) == 2:
        rows, reasons = _two_sides(comparison), why_rows(comparison)[0] if with_reasons else []
        details = details._replace(rows_of="tasks", reasons=reasons)
    else:
        rows = _pairs(comparison)
    checks: list[cautions.Check] = [cautions.doubtful_tasks, cautions.paired_by_id]
    checks += [cautions.sides_pool_models] if on is None else []
    if details.rows_of == "tasks":
        counted = f"""select sum(columns('^runs')) from ({task_sums()})
            group by {comparison.side_number}"""
        checks.append(lambda runs: cautions.means_of_some(runs.rows(counted)))
    return answer(
        comparison.runs.narrowed(f"{comparison.side_number} is not null"),
        rows,
        checks=[*checks, cautions.without_grades],
        details=details,
        ids=("run_a", "run_b") if flips or why else (),
    )


def _two_sides(comparison: Comparison) -> Relation:
    """Two sides: a row for each task, and a last one over all."""
    a, b = (side.tasks for side in comparison.sides)
    rows = compare_tasks(a, b)
    rows[-1] |= _paired_means(a, b, ALPHA)
    # The last row's means cover the tasks that its test covers.
    shared = [row["task"] for row in rows[:-1] if row["p_value"] is not None]
    runs = comparison.runs.narrowed(
        f"{comparison.side_number} > 0 and {is_among(TASK_NAME, shared)}"
    )
    for row in figures_by(runs, [comparison.on])[0]:
        side = "a" if row["key"] == comparison.sides[0].key else "b"
        rows[-1] |= {f"{measure.name}_{side}": row[measure.name] for measure in MEASURES}
    return relation_of(comparison.runs.connection, _COLUMNS, rows)


def _pairs(comparison: Comparison) -> Relation:
    """Any number of sides: the row over all tasks for each pair, allowing for their number."""
    every = list(combinations(comparison.sides, 2))
    pairs = max(1, sum(bool(shared_counts(a.tasks, b.tasks)) for a, b in every))
    # Scores and cost need no verdict, so more pairs may be tested on them.
    met = max(1, sum(not a.tasks.keys().isdisjoint(b.tasks) for a, b in every))
    rows = [
        {"side_a": a.name, "side_b": b.name}
        | over_all_tasks(a.tasks, b.tasks, pairs)
        | _paired_means(a.tasks, b.tasks, ALPHA / met)
        for a, b in every
    ]
    return relation_of(comparison.runs.connection, _PAIR_COLUMNS, rows)


def _flips(comparison: Comparison) -> Relation:
    return comparison.runs.sql(f"""
        with _sided_runs as ({comparison.sided_runs})
        from ({queries.text("compare/flips")})
        order by change = 'improvement', {naturally("task")}""")


def compare_tasks(a: Tasks, b: Tasks) -> list[Row]:
    """A row for each task, then one over all. Verdicts are about side A."""
    tests = task_tests(a, b)
    rows = [
        _side_by_side(task, a.get(task, {}), b.get(task, {})) | tests.get(task, {})
        for task in sorted({*a, *b}, key=natural_key)
    ]
    overall = over_all_tasks(a, b)
    rows.append(overall | {"p_holm": overall["p_value"]})
    for row in rows:
        if row["p_value"] is not None:
            row["trials_needed"] = exact.trials_needed(row["pass_rate_a"], row["pass_rate_b"])
    return rows


def shared_counts(a: Tasks, b: Tasks) -> dict[str, Counts]:
    """The tasks on which both sides were graded."""
    return {
        task: (one["passed"], one["failed"], other["passed"], other["failed"])
        for task, one in a.items()
        if (other := b.get(task)) and None not in (one["pass_rate"], other["pass_rate"])
    }


def task_tests(a: Tasks, b: Tasks, pairs: int = 1) -> dict[str, Row]:
    """Fisher's test on each shared task, allowing for the number of tasks and of pairs."""
    shared = shared_counts(a, b)
    p_values = list(map(exact.fisher_p_value, shared.values()))
    tests = {}
    for task, p_value, p_holm in zip(shared, p_values, exact.holm(p_values), strict=True):
        difference = a[task]["pass_rate"] - b[task]["pass_rate"]
        tests[task] = {"difference": difference, "p_value": p_value, "p_holm": p_holm}
        tests[task]["verdict"] = _verdict(difference, p_holm * pairs)
    return tests


def over_all_tasks(a: Tasks, b: Tasks, pairs: int = 1) -> Row:
    """Both answers for one of `pairs` pairs of sides, with Bonferroni's correction."""
    shared, alpha = shared_counts(a, b), ALPHA / pairs
    totals = (
        {count: sum(side[task][count] for task in shared) for count in _COUNTS} for side in (a, b)
    )
    row: Row = _side_by_side(None, *totals) | {"tasks": len(shared), "task_verdict": "inconclusive"}
    row["simulated"] = any(cell["simulated"] for side in (a, b) for cell in side.values())
    if not shared:
        return row

    strata = list(shared.values())
    row["pass_rate_a"], row["pass_rate_b"] = exact.weighted_rates(strata)
    row["difference"] = row["pass_rate_a"] - row["pass_rate_b"]
    row["p_value"] = exact.exact_p_value(strata)
    row["p_adjusted"] = min(1.0, row["p_value"] * pairs)
    row["verdict"] = _verdict(row["difference"], row["p_adjusted"])

    test = paired.rate_test(strata, alpha)
    row["task_rate_a"], row["task_rate_b"] = paired.task_rates(strata)
    row |= {"task_difference": test.difference, "task_p_value": test.p_value}
    row |= {"difference_low": test.low, "difference_high": test.high}
    if test.p_value is not None:
        row["task_p_adjusted"] = min(1.0, test.p_value * pairs)
    if len(strata) >= LEAST_TASKS:
        if _verdict(row["task_difference"], row["task_p_adjusted"]) == row["verdict"]:
            row["task_verdict"] = row["verdict"]
        if row["task_verdict"] == "inconclusive":
            row["tasks_needed"] = paired.tasks_needed(strata, alpha)
            row["trials_a_task_needed"] = paired.trials_a_task_needed(strata, alpha)
    return row


def _paired_means(a: Tasks, b: Tasks, alpha: float) -> Row:
    """Scores and cost, over the tasks on which both sides have one, graded or not."""
    row: Row = {}
    for measure, mean in _PAIRED_MEANS.items():
        both = [(cell[mean], b[task][mean]) for task, cell in a.items() if task in b]
        gaps = [one - other for one, other in both if one is not None and other is not None]
        test = paired.t_test(gaps, alpha)
        row |= {
            f"{measure}_difference": test.difference,
            f"{measure}_difference_low": test.low,
            f"{measure}_difference_high": test.high,
            f"{measure}_p_value": test.p_value,
        }
    return row


def _verdict(difference: float, p_value: float) -> str:
    return "inconclusive" if p_value > ALPHA else "better" if difference > 0 else "worse"


def _side_by_side(task: str | None, a: Row, b: Row) -> Row:
    row: Row = dict.fromkeys(_COLUMNS) | {"task": task, "verdict": "inconclusive"}
    for side, figures in (("a", a), ("b", b)):
        row |= {f"{count}_{side}": figures.get(count, 0) for count in _COUNTS}
        for name in ("pass_rate", *(measure.name for measure in MEASURES)):
            row[f"{name}_{side}"] = figures.get(name)
    return row | {"simulated": bool(a.get("simulated") or b.get("simulated"))}
