"""A run's heading and tree at a terminal."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from tracekit._analysis.answer import Answer
from tracekit._rendering.answers import verdict_mark
from tracekit._rendering.figures import figure, plural
from tracekit._rendering.formats import one_line
from tracekit._rendering.terminal import say, styled
from tracekit._rendering.terminal.lines import Screen
from tracekit._sql import Row

_DEEPEST_INDENT = 12
_CRITICAL = "*"
_STEP_WORDS = {"agent": "", "llm": "model", "budget_refused": "refused by the pool"}


def print_heading(run: Row) -> None:
    trial = None if run["trial"] is None else f"trial {run['trial']}"
    framework = run["framework"] != run["architecture"] and run["framework"]
    simulated = run["simulated"] and "simulated"
    facts = filter(None, (run["architecture"], task_name(run["task"]), trial, framework, simulated))
    verdict = styled(run["outcome"])
    if run["failure_class"] not in (None, run["outcome"]):
        verdict.append(f" ({one_line(run['failure_class'])})")
    say(one_line(f"Run {run['run_id']}"), "bold")
    say(Text("".join(f"{one_line(fact)} · " for fact in facts)) + verdict + verdict_mark(run))
    say()


def task_name(task: str | None) -> str | None:
    """A bare number would read as a score."""
    return f"task {task}" if task and task.isdigit() else task


def print_tree(answer: Answer[Row], events: bool) -> None:
    print_heading(answer.details)
    if broken := answer.details["broken_links"]:
        say(f"Orphans or events on a cycle: {broken:,}. --events marks them.\n", "yellow")
    rows = answer.details["drawn"]
    if not rows:
        say("The trace shows no agents or calls; --events shows what it has.")
    screen = Screen()
    marked = not events and _is_path_worth_marking(rows)
    screen.print(_lines(screen, rows, events, marked))
    if marked:
        say(f"\n{_CRITICAL} is on the critical path: the run waited for it.", "dim")


def _is_path_worth_marking(rows: Sequence[Row]) -> bool:
    """Where calls simply follow one another, all are on it."""
    timed_calls = (row for row in rows if row["kind"] in ("llm", "tool") and row["duration_s"])
    has_spans = any(row["kind"] == "span" for row in rows)
    return has_spans or any(row["critical_s"] is None for row in timed_calls)


def _lines(screen: Screen, rows: Sequence[Row], events: bool, marked: bool) -> Iterator[str]:
    paint = screen.paint
    for row, branch in zip(rows, _branches([row["depth"] for row in rows]), strict=True):
        kind = (
            row["kind"] if events else _STEP_WORDS.get(row["kind"], row["kind"].replace("_", " "))
        )
        yield (
            paint(branch, "dim")
            + paint(f"{_CRITICAL} " * (marked and row["critical_s"] is not None), "yellow")
            + paint(one_line(f"{kind} {row['name'] or ''}", 60), "" if kind else "bold")
            + paint(f"  {', '.join(_event_facts(row) if events else _step_facts(row))}", "dim")
            + ("" if row["status"] in (None, "ok") else paint(f"  [{row['status']}]", "red"))
        )
        for finding in row["findings"]:
            trunk = branch.replace("├─", "│ ").replace("└─", "  ")
            yield paint(trunk, "dim") + paint(f"! {one_line(finding, 60)}", "red")


def _step_facts(row: Row) -> Iterator[str]:
    if row["kind"] == "agent":
        yield f"{row['llm_calls']:,} model + {plural(row['tool_calls'], 'tool call')}"
    if row["tokens"] is not None:
        below = row["subtree_tokens"] not in (None, row["tokens"])
        yield f"{row['tokens']:,} tokens" + (
            f" ({row['subtree_tokens']:,} in all)" if below else ""
        )
    if row["duration_s"] is not None:
        yield figure("duration_s", row["duration_s"])
    if row["kind"] == "span" and row["critical_s"] < 0.99 * row["duration_s"]:
        yield f"{figure('critical_s', row['critical_s'])} on the path"


def _event_facts(row: Row) -> Iterator[str]:
    yield one_line(row["event_id"], 40)
    if row["start_s"] is not None:
        yield f"+{figure('start_s', row['start_s'])}"


def _branches(depths: Sequence[int]) -> list[str]:
    """The lines left of each row. Read from the bottom, it is known which levels go on below."""
    branches, going_on = [], [False] * (_DEEPEST_INDENT + 1)
    for depth in reversed(depths):
        level = min(depth, _DEEPEST_INDENT)
        trunk = "".join("│  " if going_on[above] else "   " for above in range(1, level))
        twig = ("├─ " if going_on[level] else "└─ ") if level else ""
        branches.append(trunk + twig + (f"({depth}) " if depth > level else ""))
        going_on[level:] = [True] + [False] * (_DEEPEST_INDENT - level)
    return branches[::-1]
