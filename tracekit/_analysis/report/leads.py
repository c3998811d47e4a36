"""Signs that the grader, the task or the sandbox is at fault, and passes that are worth a look."""

from collections.abc import Iterator

from tracekit._analysis import cautions
from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.compare.conclusion import percents
from tracekit._analysis.selection import Runs, Selection, select
from tracekit._sql import Connection, Row, queries

# One query, so that `suspect_tasks` is worked out once.
_COUNTS = """with suspects as materialized (from suspect_tasks)
    select
        (select count(distinct (dataset, task)) from suspects as suspect where exists (
            from _selected
            where task = suspect.task and dataset is not distinct from suspect.dataset)) as tasks,
        (with suspect_tasks as (from suspects) select count(distinct run_id) from ({})) as passes"""


def lead_rows(connection: Connection, selection: Selection) -> Answer[None]:
    runs = select(connection, selection)
    return answer(runs, runs.sql(queries.text("report/leads")), ids=["run_id"])


def grader_errors(figures: Row, places: int = 0) -> str:
    """From a row of `figures_by`. Empty if it has none."""
    if not (count := figures["grader_errors"]):
        return ""
    failed, rate = figures["failed"], figures["pass_rate_without_grader_errors"]
    text = f"In {count:,} of {failed:,} failure{'s' * (failed > 1)} the grader ran no test"
    text += f" (grader_error). Without {'it' if count == 1 else 'them'},"
    if rate is None:
        return f"{text} no run is graded."
    passed, shown = figures["passed"], percents(rate, places=places)[0]
    return f"{text} {passed:,} of {passed + failed - count:,} passed ({shown})."


def remarks(runs: Runs, total: Row) -> Iterator[str]:
    """What a report says beside its rates. One that ends in a command has no full stop."""
    yield from filter(None, [grader_errors(total)])
    yield from cautions.missing_programs(runs)
    (found,) = runs.rows(_COUNTS.format(queries.text("report/leads")))
    if tasks := found["tasks"]:
        which = "1 task may itself" if tasks == 1 else f"{tasks:,} tasks may themselves"
        yield f'{which} be at fault: tracekit sql "from suspect_tasks"'
    if passes := found["passes"]:
        which = "1 pass is" if passes == 1 else f"{passes:,} passes are"
        yield f"{which} worth a look: tracekit leads"
