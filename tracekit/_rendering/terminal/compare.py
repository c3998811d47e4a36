"""What `compare` prints at a terminal."""

from collections.abc import Callable, Mapping, Sequence

from tracekit._analysis.answer import Answer
from tracekit._analysis.columns import USE_NAMES
from tracekit._analysis.compare.comparison import Compared
from tracekit._analysis.compare.conclusion import (
    conclusion,
    fewer_trials,
    gap_interval,
    has_enough_tasks,
    leading_rates,
    p_is,
    percents,
    points,
)
from tracekit._analysis.statistics.paired import LEAST_TASKS
from tracekit._rendering import why
from tracekit._rendering.figures import UNKNOWN, dollars, figure, plural, score
from tracekit._rendering.plain import tell
from tracekit._rendering.terminal import print_table, say
from tracekit._rendering.terminal.tables import (
    cells,
    known_columns,
    note_simulated,
    short_models,
    tally,
)
from tracekit._sql import Row

_MOST_TASKS = 6
_MOST_CAUSES = 5


def print_comparison(answer: Answer[Compared], every_task: bool = False) -> None:
    match answer.details.rows_of:
        case "tasks":
            _print_tasks(answer, every_task)
        case "pairs":
            _print_pairs(answer)
        case "flips" if answer.rows:
            _print_flips(answer)
        case "flips":
            tell("No task flips: none is mostly passed by one side and mostly failed by the other.")
        case "why" if answer.rows:
            _print_why(answer)
        case "why":
            tell("The sides share no task, so they cannot be compared.")


def _print_tasks(answer: Answer[Compared], every_task: bool) -> None:
    rows, (a, b) = answer.rows, answer.details.sides
    *tasks, overall = rows
    shown, measured = tasks, rows
    if not every_task and len(tasks) > _MOST_TASKS:
        differing = [row for row in tasks if row["difference"]]
        differing.sort(key=lambda row: (row["p_value"], -abs(row["difference"])))
        shown, measured = differing[:_MOST_TASKS], [overall]
    say(f"A: {a}   B: {b}\n", "bold")
    print_table(known_columns([_test_cells(row) for row in (*shown, overall)]))
    if len(shown) < len(tasks):
        say(f"{_which_gaps(len(shown), tasks)}; --all lists every task.", "dim")
    if shown and overall["tasks"] > 1:
        say(f"A task's p allows for testing {overall['tasks']:,} tasks (Holm).", "dim")
    if tasks[1:]:
        say("The last row is about these very tasks, each weighed alike on both sides.", "dim")
    if 0 < overall["tasks"] < len(tasks):
        say(f"It leaves out {plural(len(tasks) - overall['tasks'], 'task')} not graded on both.")
    for side in "ab":
        for kind in ("incomplete", "ungraded"):
            if count := sum(row[f"{kind}_{side}"] for row in tasks):
                left_out = plural(count, f"{kind} run")
                say(f"{side.upper()} also has {left_out}, left out of its rates.")
    say("\nMeans a run", "bold")
    print_table([_use_cells(row, side) for row in measured for side in "ab"], keys=2)
    if _has_own_scores(overall):
        _say_paired_mean(overall, "score", score)
    _say_paired_mean(overall, "cost", dollars)
    _print_differences(answer.details.reasons, a, b, in_full=False)
    note_simulated([overall])
    say(f"\n{conclusion(rows, a, b)}")


def _print_why(answer: Answer[Compared]) -> None:
    rows, (a, b), short = answer.rows, answer.details.sides, answer.short_ids
    say(f"A: {a}   B: {b}", "bold")
    say(why.SCOPE, "dim")
    _print_differences(rows, a, b, in_full=True)
    for row in why.causes(rows)[:1]:
        example = row["run_a" if row["difference"] > 0 else "run_b"]
        say(f"\nA run with {row['name']}: tracekit explain {short[example]}", "dim", wrap=False)
    note_simulated(rows)


def _print_differences(rows: Sequence[Row], a: str, b: str, in_full: bool) -> None:
    """Unless `in_full`, only the largest causes, and the behaviour that is more than chance."""
    causes, behaviours = why.causes(rows), why.behaviours(rows)
    if not in_full:
        largest = [row for row in causes[:_MOST_CAUSES] if row["difference"]]
        # The sentence says all that there is to say of a lone cause.
        causes, behaviours = largest if largest[1:] else [], why.settled(behaviours)
    _print_part("runs that fail from", causes, why.about_causes(rows, a, b))
    _print_part("behaviour of a run", behaviours, why.about_behaviour(rows, a))
    if tests := why.about_tests(rows):
        say(tests + " --why lists them all." * (not in_full), "dim")


def _print_part(heading: str, rows: Sequence[Row], text: str) -> None:
    if text:
        say()
        if rows:
            table = [{heading: why.label(row, rows)} | why.difference_cells(row) for row in rows]
            print_table(known_columns(table))
        say(text)


def _print_pairs(answer: Answer[Compared]) -> None:
    rows = answer.rows
    names = short_models([row[side] for row in rows for side in ("side_a", "side_b")])
    met = [row for row in rows if row["tasks"]]
    table = []
    for row in met:
        across, rates = "task_" * has_enough_tasks(row), leading_rates(row)
        table.append(
            {
                "A": names[row["side_a"]],
                "B": names[row["side_b"]],
                "tasks": f"{row['tasks']:,}",
                "A-B": f"{points(rates[0] - rates[1])} pt",
                "p": figure("p_value", row[f"{across}p_adjusted"]),
                "A is": row[f"{across}verdict"],
                "rates": "/".join(percents(*rates)),
                "95% interval": gap_interval(row).removesuffix(" points") if across else UNKNOWN,
            }
            | cells(row, "tasks_needed")
        )
    if table:
        print_table(known_columns(table), keys=2)
        say()
    enough = sum(map(has_enough_tasks, met))
    if enough:
        which = (
            "The verdicts" if enough == len(met) else f"With {LEAST_TASKS} tasks or more, verdicts"
        )
        say(f"{which} are about tasks like these, and need the exact test to agree.")
    if enough < len(met):
        say(f"With fewer than {LEAST_TASKS} tasks, a verdict is about those very tasks only.")
    if met[1:]:
        say(f"The figures allow for testing {len(met):,} pairs (Bonferroni).")
    if apart := len(rows) - len(met):
        say(f"No task was graded on both sides of {plural(apart, 'pair')}.")
    if met:
        say("Name two sides to see why they differ.", "dim")
    if scored := [row for row in rows if _has_own_scores(row)]:
        say("\nMean scores across tasks; the intervals allow for the number of pairs", "bold")
        print_table([_score_cells(row, names) for row in scored], keys=2)
    note_simulated(rows)


def _print_flips(answer: Answer[Compared]) -> None:
    rows, (a, b), short = answer.rows, answer.details.sides, answer.short_ids
    say(f"A: {a}   B: {b}\n", "bold")
    print_table(
        [
            cells(row, "task", "change")
            | {side.upper(): tally(row, f"_{side}") for side in "ab"}
            | {f"run of {side.upper()}": short[row[f"run_{side}"]] for side in "ab"}
            for row in rows
        ]
    )
    regressions = sum(row["change"] == "regression" for row in rows)
    say(
        f"\n{plural(regressions, 'regression')} (A mostly fails where B mostly passes) and "
        f"{plural(len(rows) - regressions, 'improvement')}. Tasks flip by chance too: "
        "without --flips, `compare` says whether the sides differ."
    )
    say(f"tracekit diff {short[rows[0]['run_a']]} {short[rows[0]['run_b']]}", "dim", wrap=False)
    note_simulated(rows)


def _which_gaps(shown: int, tasks: Sequence[Row]) -> str:
    differing = sum(bool(row["difference"]) for row in tasks)
    if shown < differing:
        return f"The {shown} clearest gaps of {len(tasks):,} tasks"
    return f"The sides differ on {differing or 'none'} of {len(tasks):,} tasks"


def _test_cells(row: Row) -> dict[str, str]:
    test = {"task": row["task"] or "all tasks"}
    for side in "ab":
        test[side.upper()] = tally(row, f"_{side}")
        test[f"rate {side.upper()}"] = figure("_rate", row[f"pass_rate_{side}"])
    test |= {"A-B": figure("difference", row["difference"]), "p": figure("p_value", row["p_holm"])}
    # The estimate is for one test alone, so it can be fewer trials than an open question has had.
    is_open = row["verdict"] == "inconclusive" and (row["trials_needed"] or 0) > fewer_trials(row)
    needed = f"{row['trials_needed']:,}" if is_open else ""
    return test | {"verdict": row["verdict"], "trials needed": needed}


def _use_cells(row: Row, side: str) -> dict[str, str]:
    means = {name: row[f"{name}_{side}"] for name in USE_NAMES}
    return {"task": row["task"] or "all tasks", "side": side.upper()} | cells(means, *USE_NAMES)


def _has_own_scores(overall: Row) -> bool:
    """A score that only repeats the verdict says nothing new."""
    return overall["score_difference"] not in (None, overall["task_difference"])


def _score_cells(row: Row, names: Mapping[str, str]) -> dict[str, str]:
    low, high = row["score_difference_low"], row["score_difference_high"]
    return {
        "A": names[row["side_a"]],
        "B": names[row["side_b"]],
        "A-B": _signed(row["score_difference"], score),
        "95% interval": UNKNOWN if low is None else _span(low, high, score),
    }


def _signed(value: float, write: Callable[[float], str]) -> str:
    return f"{'-' if value < 0 else '+'}{write(abs(value))}"


def _span(low: float, high: float, write: Callable[[float], str]) -> str:
    return f"{_signed(low, write)} to {_signed(high, write)}"


def _say_paired_mean(overall: Row, measure: str, write: Callable[[float], str]) -> None:
    gap, low, high = (overall[f"{measure}_difference{end}"] for end in ("", "_low", "_high"))
    if not gap or overall[f"{measure}_p_value"] is None:
        return
    spread = "on every task" if low is None else f"95% interval {_span(low, high, write)}"
    evidence = f"{spread}; {p_is(overall[f'{measure}_p_value'])}"
    say(f"{measure.capitalize()} a run across tasks, A-B: {_signed(gap, write)} ({evidence}).")
