"""The tools. Their arguments are named as the flags are, so a command's hints hold for its tool.

The docstrings and the fields' descriptions are what an agent reads.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Annotated, Any, Literal

from pydantic import Field

from tracekit._analysis.answer import Answer
from tracekit._analysis.search import ROLES
from tracekit._analysis.selection import Selection, column_names
from tracekit._analysis.sql import run_sql, view_reference
from tracekit._analysis.untrusted import Confinement
from tracekit._changes.notes import agents_note
from tracekit._cli import analyse, answers, failures, health, inspect, search
from tracekit._cli.mcp_server.replies import printed, reply, without_padding
from tracekit._cli.options import Format
from tracekit._database import Database
from tracekit._rendering.figures import plain
from tracekit._rendering.formats import as_csv
from tracekit._store.file import StoreFile
from tracekit.errors import TracekitError

# In the order that leads from "what is wrong?" to the evidence.
READING = (
    *("report", "compare", "failures", "health", "explain"),
    *("show", "diff", "search", "sql", "views"),
)
_MOST_CELL_CHARS = 1000


def _about(description: str, **limits: Any) -> Any:
    return Field(description=description, **limits)


Where = Annotated[
    str | None,
    _about(
        "SQL condition on a run's columns or labels, or on cause, ending, tag or day: "
        "architecture = 'x' and outcome = 'fail'"
    ),
]
By = Annotated[str | None, _about("Columns or labels to group by, with commas: model,task")]
Since = Annotated[str | None, _about("Runs that started from this date on, or in the last 7d")]
Until = Annotated[str | None, _about("Runs that started up to this date")]
Run = Annotated[str, _about("A run's id, or the start of one")]
All = Annotated[bool, _about("List every row, not only the leading ones")]
Full = Annotated[bool, _about("Do not shorten long texts")]
Shape = Annotated[Literal["table", "csv", "json"], _about("csv and json give the bare rows")]
Page = Annotated[int, _about("Which page of a long reply", ge=1)]


@dataclass(frozen=True)
class Tools:
    # What the agent reads, which may be a redacted copy of the store that takes its notes.
    shown: StoreFile
    database: Database
    most_bytes: int

    def report(
        self,
        by: By = None,
        where: Where = None,
        since: Since = None,
        until: Until = None,
        totals: Annotated[bool, _about("What each group spent in all")] = False,
        all: All = False,
        format: Shape = "table",
        page: Page = 1,
    ) -> str:
        """Start here. Each side's pass rate with its interval, its calls, tokens and cost, the
        hardest tasks and the commonest causes of failure. Next: compare, then failures. If the
        runs have no grades, health."""
        chosen = self._runs(where, since, until, by)
        own: dict[str, Any] = {"totals": totals, "every_task": all, "reading": {}, "redactor": None}
        return self._run(analyse.report, format, page, **chosen, **own)

    def compare(
        self,
        a: Annotated[str | None, _about("The side that the verdict is about")] = None,
        b: Annotated[str | None, _about("The side that it is measured against")] = None,
        on: Annotated[
            str | None, _about("Column or label of the sides. Default: architecture, else model")
        ] = None,
        where: Where = None,
        since: Since = None,
        until: Until = None,
        flips: Annotated[bool, _about("List the tasks whose usual outcome differs")] = False,
        why: Annotated[bool, _about("List every cause and behaviour, with a test of each")] = False,
        all: All = False,
        format: Shape = "table",
        page: Page = 1,
    ) -> str:
        """Which side wins? Tests whether a really beats b, says which causes make the gap, and how
        many trials it would take to know. With no sides, it tests every pair."""
        sides = [side for side in (a, b) if side is not None]
        chosen = self._runs(where, since, until)
        chosen |= {"sides": sides, "on": on, "every_task": all}
        return self._run(analyse.compare, format, page, **chosen, flips=flips, why=why)

    def failures(
        self,
        by: By = None,
        where: Where = None,
        since: Since = None,
        until: Until = None,
        endings: Annotated[bool, _about("Group the runs by how they ended instead")] = False,
        impact: Annotated[bool, _about("Test which findings go with failure instead")] = False,
        format: Shape = "table",
        page: Page = 1,
    ) -> str:
        """Why do runs fail? Groups the failed runs by cause, largest first, each with its evidence
        and an example run. Next: explain or show that run."""
        chosen = self._runs(where, since, until, by)
        return self._run(failures.failures, format, page, **chosen, endings=endings, impact=impact)

    def health(
        self,
        by: By = None,
        where: Where = None,
        since: Since = None,
        until: Until = None,
        against: Annotated[
            str | None, _about("Say what has changed from the runs that meet this SQL condition")
        ] = None,
        all: All = False,
        format: Shape = "table",
        page: Page = 1,
    ) -> str:
        """What goes wrong, is slow or wastes money? Tool and provider errors, loops, cache misses
        and slow steps, each with an example run. It needs no grades. Next: show that run as an
        outline."""
        chosen = self._runs(where, since, until, by)
        return self._run(health.health, format, page, **chosen, against=against, everything=all)

    def explain(self, run: Run, format: Shape = "table", page: Page = 1) -> str:
        """Why did this run fail? Its cause, the evidence, the event, and where it parts from a
        passing run. Next: show with around='cause'."""
        return self._run(failures.explain, format, page, run=run)

    def show(
        self,
        run: Run,
        around: Annotated[
            str | None, _about("'cause' or an event's id: only the turns around it")
        ] = None,
        context: Annotated[int | None, _about("Turns on each side of `around`. Default: 3")] = None,
        turns: Annotated[
            str | int | None, _about("Only these turns: '7', '10:20', '10:' or '-5:'")
        ] = None,
        outline: Annotated[bool, _about("One line a turn")] = False,
        full: Full = False,
        format: Shape = "table",
        page: Page = 1,
    ) -> str:
        """A run's conversation, to read and quote. Turns are numbered #1 on, and a line with !
        marks a finding. A run can be very long: use around='cause', or outline and then turns."""
        # A range has the turns numbered.
        turns = ":" if turns is None and around is None else turns
        part: dict[str, Any] = {"turns": turns, "around": around, "context": context, "full": full}
        advice = "Or choose a part with turns or around" + ", or take the outline" * (not outline)
        return self._run(inspect.show, format, page, f"{advice}.", run=run, outline=outline, **part)

    def diff(
        self, a: Run, b: Run, full: Full = False, format: Shape = "table", page: Page = 1
    ) -> str:
        """Where two runs differ in what they did and said, such as a failure and a pass."""
        return self._run(inspect.diff, format, page, a=a, b=b, full=full)

    def search(
        self,
        text: Annotated[str, _about("A word or a phrase, in any letter case")],
        role: Annotated[str | None, _about(f"Only in one of: {', '.join(ROLES)}")] = None,
        regex: Annotated[bool, _about("The text is a regular expression")] = False,
        where: Where = None,
        since: Since = None,
        until: Until = None,
        limit: Annotated[int | None, _about("At most so many runs. A table has 20", ge=1)] = None,
        format: Shape = "table",
        page: Page = 1,
    ) -> str:
        """Finds the runs in which something was said or passed to a tool, and counts them.
        Next: show with around set to a hit's event."""
        asked = self._runs(where, since, until)
        asked |= {"text": text, "role": role, "regex": regex}
        return self._run(search.search, format, page, **asked, limit=limit, events=True)

    def sql(
        self,
        query: Annotated[str, _about("One DuckDB select")],
        limit: Annotated[int, _about("At most so many rows", ge=1, le=100_000)] = 50,
        full: Full = False,
        page: Page = 1,
    ) -> str:
        """Any other question, as SQL over views such as runs, failures, findings, incidents,
        messages, tool_calls and llm_calls. Get their columns from the views tool. The rows come as
        CSV. It reads only those views, and has limits of time and memory."""

        def command() -> None:
            found = answers.ask(self.shown, run_sql, query, None, limit, self._confinement)
            answers.show(found, Format.csv if full else Format.table, _print_short_cells)

        try:
            rows, cautions = printed(command)
        except TracekitError as problem:
            raise TracekitError(f"{problem}\nThe views tool lists each view's columns.") from None
        return reply(rows, cautions, page, self.most_bytes, "Or select fewer rows and columns.")

    def views(
        self,
        names: Annotated[str, _about("Views, with commas: runs,tool_calls")] = "",
        page: Page = 1,
    ) -> str:
        """The reference for sql and where: the columns of the views that you name or, with no
        name, a list of the views."""

        def command() -> None:
            found = answers.ask(self.shown, view_reference, column_names(names))
            answers.show(found, Format.table, _print_reference)

        return reply(*printed(command), page, self.most_bytes)

    def note(
        self,
        run: Run,
        text: Annotated[str | None, _about("What you saw")] = None,
        tag: Annotated[str | None, _about("A word to group like runs by")] = None,
        event: Annotated[str | None, _about("The event that it is about")] = None,
    ) -> str:
        """Keeps a note on a run for the user, marked as an agent's. A tag is stored as agent:TAG.
        It changes no verdict."""
        agents_note(self.database, run, text, tag, event)
        return "The note is saved, and marked as an agent's."

    @property
    def _confinement(self) -> Confinement:
        return Confinement(self.database.memory_limit)

    def _runs(self, where: Where, since: Since, until: Until, by: By = None) -> dict[str, Any]:
        selection = Selection(where, since or None, until or None, confinement=self._confinement)
        return {"selection": selection} | ({"by": [by]} if by else {})

    def _run(
        self, command: Callable[..., None], shape: str, page: int, advice: str = "", **options: Any
    ) -> str:
        text, cautions = printed(partial(command, db=self.shown, shape=Format(shape), **options))
        text = without_padding(text) if shape == "table" else text
        return reply(text, cautions, page, self.most_bytes, advice)


def _print_short_cells(answer: Answer[None]) -> None:
    def short(value: Any) -> Any:
        if (rest := len(text := plain(value)) - _MOST_CELL_CHARS) <= 0:
            return value
        return f"{text[:_MOST_CELL_CHARS]}… ({rest:,} more characters; full=true shows them)"

    rows = ({name: short(value) for name, value in row.items()} for row in answer.rows)
    print(as_csv(answer.columns, rows))


def _print_reference(answer: Answer[None]) -> None:
    for (view, holds), rows in groupby(answer.rows, lambda row: (row["view"], row["holds"])):
        print(f"{view}: {holds}")
        for row in rows if "name" in answer.columns else ():
            print(f"  {row['name']} ({row['type']}): {row['meaning']}")
