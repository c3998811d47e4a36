"""The Python face of the commands. Methods that answer in rows return Polars frames."""

import json
import logging
import os
import shlex
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, Literal, ParamSpec, Self

from tracekit._analysis import detect as detecting
from tracekit._analysis.answer import Answer
from tracekit._analysis.answers import WHY, answers_to
from tracekit._analysis.check import gate
from tracekit._analysis.compare import comparison
from tracekit._analysis.context import context_growth
from tracekit._analysis.diff import diff_runs
from tracekit._analysis.explain import explain_run
from tracekit._analysis.failures import failure_groups
from tracekit._analysis.health.change import health_against
from tracekit._analysis.health.summary import health
from tracekit._analysis.ledger import audit_rows, ledger_rows
from tracekit._analysis.notes import run_notes
from tracekit._analysis.report.leads import lead_rows
from tracekit._analysis.report.rows import Request, report_rows
from tracekit._analysis.review import awaiting_review, review_rates
from tracekit._analysis.runs import list_runs
from tracekit._analysis.search import Search, search_rows
from tracekit._analysis.selection import Selection, column_names
from tracekit._analysis.show.excerpt import Part, show_part
from tracekit._analysis.sql import run_sql
from tracekit._analysis.tree import run_tree
from tracekit._changes import answers as answering
from tracekit._changes import detectors
from tracekit._changes import notes as noting
from tracekit._changes.exporting import export_runs
from tracekit._changes.forgetting import runs_to_forget
from tracekit._changes.ingesting import ingest_given
from tracekit._database import Database, store_or_traces
from tracekit._ingest import in_memory
from tracekit._ingest.forgetting import forget
from tracekit._ingest.job import IngestResult, StrPath
from tracekit._ingest.options import IngestOptions
from tracekit._ingest.sharing import Shared, shared
from tracekit._secrets import Redactor
from tracekit._sql import Connection
from tracekit._store import cache
from tracekit._store.file import StoreFile, transaction
from tracekit.errors import TracekitError, wrong_type
from tracekit.formats._internal import registry

if TYPE_CHECKING:
    import polars as pl

Paths = StrPath | Iterable[StrPath]
# A date or time, or a time ago such as "7d".
When = str | date | None
# A list of records, or a data frame of Polars, pandas or Arrow.
Rows = Any
Arguments = ParamSpec("Arguments")
Question = Callable[Concatenate[Connection, Arguments], Answer[Any]]


class Store:
    """A trace store. It holds the file only during a call, so it never locks others out."""

    def __init__(
        self,
        path: StrPath | None = None,
        *,
        memory_limit: str | None = None,
        timezone: str | None = None,
    ) -> None:
        self._database = Database(path, memory_limit=memory_limit)
        self._timezone = timezone

    def __repr__(self) -> str:
        return f"tracekit.open({self._database.name!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees a store in memory. A store on disk has nothing to free."""
        self._database.close()

    def _selection(self, where: str | None, since: When, until: When) -> Selection:
        return Selection(where, since, until, self._timezone)

    def _ask(
        self, question: Question[Arguments], *arguments: Arguments.args, **named: Arguments.kwargs
    ) -> "pl.DataFrame":
        return _frame(self._database, lambda connection: question(connection, *arguments, **named))

    def ingest(
        self,
        *paths: Paths | Rows,
        labels: Mapping[str, Any] | Rows | None = None,
        grades: Paths | Mapping[str, Any] | Rows = (),
        tasks: Paths = (),
        prices: Paths = (),
        input_format: str | None = None,
        scorer: str | None = None,
        redact: bool | Iterable[str] = False,
    ) -> IngestResult:
        """Stores the traces in files, folders, lists of records and data frames. Bad lines go to
        `rejects` and raise nothing.

        `labels` are for all the runs or, as a frame or by run id, for each run. So are `grades`.
        `redact` is true, or regular expressions to redact beside the built-in ones.
        """
        options = IngestOptions(
            tasks=in_memory.paths_of(tasks, "tasks"),
            prices=in_memory.paths_of(prices, "prices"),
            input_format=input_format,
            scorer=scorer,
            redactor=Redactor.asked_for(redact),
        )
        return ingest_given(self._database, paths, labels, grades, options)

    def formats(self) -> "pl.DataFrame":
        """The formats that `ingest` reads. A broken plug-in has a `problem`."""
        import polars as pl

        return pl.DataFrame(registry.listing(), schema_overrides={"problem": pl.String})

    def rebuild(self) -> None:
        """Derives every view again from the log."""
        self._database.require()
        with self._database.write() as connection, transaction(connection):
            cache.rebuild(connection, self._database.memory_limit)

    def export(
        self,
        folder: StrPath,
        *,
        format: Literal["parquet", "jsonl", "chat", "inspect"] = "parquet",
        where: str | None = None,
        since: When = None,
        until: When = None,
        redact: bool | Iterable[str] = False,
    ) -> int:
        """Writes the log and each view as Parquet, or the log as JSON Lines.

        The folder must be new, empty or an earlier export. It ingests back into an equal store.
        "chat" writes transcripts to fine-tune on instead, and "inspect" the tasks as a data set.
        Returns how many secrets `redact` has replaced.
        """
        redactor = Redactor.asked_for(redact)
        done = export_runs(
            self._database, folder, format, self._selection(where, since, until), redactor
        )
        for message in done.cautions:
            warnings.warn(message, stacklevel=2)
        _warn_of_secrets(done.sharing)
        return redactor.count if redactor else 0

    def forget(
        self,
        *runs: str | Iterable[str],
        where: str | None = None,
        before: When = None,
    ) -> list[str]:
        """Erases the runs that meet all that is given, without asking, and returns their ids."""
        names = [str(run) for each in runs for run in listed(each)] if runs else None
        run_ids, cautions = runs_to_forget(self._database, names, where, before)
        for caution in cautions:
            warnings.warn(caution, stacklevel=2)
        forget(self._database, run_ids)
        return run_ids

    def sql(
        self, query: str, parameters: object = None, *, limit: int | None = None, **frames: Rows
    ) -> "pl.DataFrame":
        """Any query over the views. `parameters` fill its `?` or `$name` places.

        It reads each of `frames` by its name: `sql("from runs join mine using (task)", mine=df)`.
        With `limit`, it gives at most so many rows, and warns if there are more.
        """
        if not isinstance(query, str):
            raise wrong_type("sql", "the text of a query", query)
        if others := [each for each in frames.values() if not in_memory.is_frame(each)]:
            raise wrong_type("sql", "data frames by name", *others)
        tables = {name: in_memory.as_arrow(frame) for name, frame in frames.items()}
        return _frame(
            self._database, lambda store: run_sql(store, query, parameters, limit), 3, tables
        )

    def report(
        self,
        by: str | Iterable[str] | None = None,
        *,
        where: str | None = None,
        pass_k: int | None = None,
        html: StrPath | None = None,
        totals: bool = False,
        redact: bool | Iterable[str] = False,
        since: When = None,
        until: When = None,
    ) -> "pl.DataFrame":
        """Pass rates and mean use, by architecture and task, or by other columns or labels.

        With `totals`, the rows say what each group spent in all. With `html`, it also writes the
        report to that file, as one page that works offline. `redact` replaces secrets in both.
        """
        names = None if by is None else column_names(by)
        asked = Request(names, self._selection(where, since, until), pass_k, totals)

        redactor = Redactor.asked_for(redact)

        def question(connection: Connection) -> Answer[Any]:
            if html is not None:
                from tracekit._report_file.writing import write_report

                write_report(connection, html, asked)
            rows: Answer[Any] = report_rows(connection, asked)
            # A notebook would draw its page from the store, with its secrets.
            return rows if redactor else replace(rows, details=asked)

        if not (html or redactor):
            return _frame(self._database, question, stacklevel=3)
        with shared(self._database, redactor) as sharing:
            frame = _frame(sharing.database, question, stacklevel=3)
        _warn_of_secrets(sharing)
        return frame

    def runs(
        self,
        *,
        where: str | None = None,
        since: When = None,
        until: When = None,
        sort: str | None = None,
        limit: int | None = None,
    ) -> "pl.DataFrame":
        """One row a run. `sort` is a column or label, as in "cost_usd" or "started_at asc"."""
        return self._ask(list_runs, self._selection(where, since, until), sort, limit)

    def compare(
        self,
        a: str | None = None,
        b: str | None = None,
        *others: str,
        on: str | None = None,
        where: str | None = None,
        flips: bool = False,
        why: bool = False,
        since: When = None,
        until: When = None,
    ) -> "pl.DataFrame":
        """Whether A is better or worse than B, on each task and, in the last row, over all.

        With more sides, or none for all, there is one row for each pair. With `flips`, the rows
        are the tasks whose usual outcome differs between A and B. With `why`, they are the causes
        that make up the gap, and how A and B behave and end, each with a test.
        """
        sides = [str(side) for side in (a, b, *others) if side is not None]
        selection = self._selection(where, since, until)
        return self._ask(comparison.compare, selection, sides, on, flips, why, _is_notebook())

    def check(
        self,
        *,
        min_pass_rate: float | None = None,
        max_incomplete: float | None = None,
        max_mean_tokens: float | None = None,
        max_mean_cost: float | None = None,
        max_total_cost: float | None = None,
        no_violations: bool = False,
        baseline: StrPath | None = None,
        baseline_where: str | None = None,
        by: str | Iterable[str] = (),
        where: str | None = None,
        raises: bool = False,
        since: When = None,
        until: When = None,
        max_incident_rate: float | Mapping[str, float] | None = None,
        max_mean_duration: float | None = None,
        max_p95_duration: float | None = None,
        max_mean_active: float | None = None,
    ) -> "pl.DataFrame":
        """One row a group and check. The gate holds if `passed` is true in all of them.

        `max_incident_rate` is a share of the runs, or one for each kind of incident.
        With `raises`, a gate that does not hold raises an AssertionError that says why.
        """
        # Pytest then points at the caller's line.
        __tracebackhide__ = True
        limits = gate.Gate(
            min_pass_rate=min_pass_rate,
            max_incomplete=max_incomplete,
            max_mean_tokens=max_mean_tokens,
            max_mean_cost=max_mean_cost,
            max_total_cost=max_total_cost,
            no_violations=no_violations,
            baseline=None if baseline is None else store_or_traces(baseline),
            baseline_where=baseline_where,
            max_incident_rate=max_incident_rate,
            max_mean_duration=max_mean_duration,
            max_p95_duration=max_p95_duration,
            max_mean_active=max_mean_active,
        )
        frame = self._ask(
            gate.check, self._selection(where, since, until), column_names(by), limits
        )
        if raises and not frame["passed"].all():
            from tracekit._rendering.terminal.check import failure_message

            raise AssertionError(failure_message(frame.to_dicts()))
        return frame

    def failures(
        self,
        by: str | Iterable[str] = (),
        *,
        where: str | None = None,
        impact: bool = False,
        endings: bool = False,
        since: When = None,
        until: When = None,
    ) -> "pl.DataFrame":
        """Groups of failures, largest first; with `impact`, failure rates and tests by finding.

        With `endings`, the groups are how the failures ended, beside the passes that ended alike.
        """
        selection = self._selection(where, since, until)
        return self._ask(failure_groups, selection, impact, column_names(by), endings)

    def leads(
        self, *, where: str | None = None, since: When = None, until: When = None
    ) -> "pl.DataFrame":
        """Passes that are worth a look, such as those that changed a test."""
        return self._ask(lead_rows, self._selection(where, since, until))

    def health(
        self,
        by: str | Iterable[str] = (),
        *,
        where: str | None = None,
        against: str | None = None,
        since: When = None,
        until: When = None,
    ) -> "pl.DataFrame":
        """Groups of like incidents, the one to fix first at the top. It needs no grades.

        With `against`, a condition for other runs, the rows say what has changed from those.
        """
        selection, names = self._selection(where, since, until), column_names(by)
        if against is None:
            return self._ask(health, selection, names)
        return self._ask(health_against, selection, against, names)

    def explain(self, run: str) -> "pl.DataFrame":
        """One row: verdict, cause, evidence, and where the run parts from a passing one."""
        return self._ask(explain_run, run)

    def detect(
        self, file: StrPath, *, save: bool = False, name: str | None = None
    ) -> "pl.DataFrame":
        """The hits of a `select`, given as text or as a file. With `save` they join `findings` for
        good, under `name` or the file's."""
        if not isinstance(file, str | os.PathLike):
            raise wrong_type("detect", "the text of a query, or its file", file)
        detector, database = detecting.Detector.given(file, name, to_save=save), self._database
        frame = self._ask(detecting.try_detector, detector, database.memory_limit, save)
        if save:
            detectors.save(database, detector)
        return frame

    def detectors(self) -> "pl.DataFrame":
        """The saved detectors. One that cannot be run has a `problem`."""
        return self._ask(detecting.saved)

    def remove_detector(self, name: str) -> None:
        """Removes a saved detector and its findings."""
        detectors.remove(self._database, name)

    def show(
        self,
        run: str,
        *,
        turns: str | int | None = None,
        around: str | None = None,
        context: int | None = None,
        outline: bool = False,
    ) -> "pl.DataFrame":
        """A run's conversation, one row a turn and nothing cut. The last row is the verdict.

        `turns`, such as "10:20", keeps a range. `around`, an event's id or "cause", keeps that turn
        and `context` more on each side. An `outline` has only the start of each text.
        """
        return self._ask(show_part, run, Part(turns, around, context, outline))

    def ask(
        self,
        question: str | None = None,
        *,
        name: str | None = None,
        why: bool = False,
        model: str | None = None,
        base_url: str | None = None,
        api_key_env: str = "OPENAI_API_KEY",
        where: str | None = None,
        since: When = None,
        until: When = None,
        choices: str | Iterable[str] = (),
        group: bool = False,
        with_verdict: bool = False,
        verdict: str | None = None,
        limit: int | None = None,
        dry_run: bool = False,
        max_cost: float | None = None,
        prices: StrPath | None = None,
        context: int | None = None,
        max_tokens: int | None = None,
        concurrency: int = 4,
        redact: str | Iterable[str] = (),
        write_batch: StrPath | None = None,
        read_batch: StrPath | None = None,
    ) -> "pl.DataFrame":
        """Puts a question about each run to a model, and returns the runs' rows of `answers`.

        The cost is logged before the first call; `dry_run` stops there. Runs that got no
        answer are warned of. `redact` is regular expressions beside the built-in ones.
        """
        from tracekit._asking import asking

        if why and question is not None:
            raise TracekitError("Give a question or why=True, not both.")
        request = asking.Request(
            question=WHY if why else question,
            name=name,
            model=model,
            base_url=base_url,
            api_key_env=api_key_env,
            selection=self._selection(where, since, until),
            choices=column_names(choices) if isinstance(choices, str) else list(choices),
            group=group,
            with_verdict=with_verdict,
            verdict=verdict,
            limit=limit,
            dry_run=dry_run,
            max_cost=max_cost,
            prices=Path(prices) if prices else None,
            context=context,
            max_tokens=max_tokens,
            concurrency=concurrency,
            redactor=Redactor.asked_for(redact) or Redactor(),
            write_batch=Path(write_batch) if write_batch else None,
            read_batch=Path(read_batch) if read_batch else None,
        )
        asked = asking.ask(self._database, request, logging.getLogger("tracekit").warning)
        for problem in asked.problems:
            warnings.warn(problem, stacklevel=2)
        return self._ask(answers_to, request.selection, asked.name)

    def remove_question(self, name: str) -> None:
        """Removes a question, with its answers and reviews."""
        answering.remove(self._database, name)

    def review(
        self,
        name: str,
        *,
        draw: int | None = None,
        labels: StrPath | Mapping[str, str | bool] | None = None,
        where: str | None = None,
        since: When = None,
        until: When = None,
    ) -> "pl.DataFrame":
        """A question's or a detector's rate, corrected by your answers on a random sample.

        With `draw`, the rows are the runs to answer. `labels` is a file, or answers by run id.
        """
        selection = self._selection(where, since, until)
        if isinstance(labels, Mapping):
            done = answering.label(self._database, name, [(k, k, v) for k, v in labels.items()])
        elif labels is not None:
            done = answering.label_from_file(self._database, name, Path(labels))
        for text in () if labels is None else (*done.cautions, *done.problems):
            warnings.warn(text, stacklevel=2)
        if draw is None:
            return self._ask(review_rates, selection, name)
        answering.draw(self._database, selection, name, draw)
        return self._ask(awaiting_review, selection, name, draw)

    def tree(self, run: str, *, events: bool = False) -> "pl.DataFrame":
        """A run's agents and calls, or all its events, depth first."""
        return self._ask(run_tree, run, events)

    def context(self, run: str) -> "pl.DataFrame":
        """How the prompt grew: a row for each of a run's model calls and compactions."""
        return self._ask(context_growth, run)

    def diff(self, a: str, b: str, *, messages: bool = False) -> "pl.DataFrame":
        """Two runs' tool calls side by side; with `messages`, all that was said too."""
        return self._ask(diff_runs, a, b, messages)

    def note(
        self,
        run: str,
        text: str | None = None,
        tag: str | None = None,
        *,
        event: str | None = None,
        verdict: str | None = None,
        withdraw: str | None = None,
    ) -> "pl.DataFrame":
        """Writes a note on a run, or withdraws one by its `note_id`, and returns the run's notes.

        `verdict`, "pass" or "fail", corrects the run's outcome for as long as the note stands.
        """
        noting.note(self._database, run, text, tag, event, verdict, withdraw)
        return self._ask(run_notes, run)

    def search(
        self,
        text: str,
        role: str | None = None,
        where: str | None = None,
        *,
        regex: bool = False,
        limit: int | None = None,
        since: When = None,
        until: When = None,
    ) -> "pl.DataFrame":
        """One row for each message, reasoning or tool call that holds `text`, in any letter case.

        `role` is system, user, assistant, tool, reasoning, arguments, error or grader. `limit`
        counts runs.
        """
        return self._ask(
            search_rows, self._selection(where, since, until), Search(text, role, regex), limit
        )

    def ledger(
        self,
        run: str | None = None,
        *,
        where: str | None = None,
        pool: int | None = None,
        entries: bool = False,
        since: When = None,
        until: When = None,
    ) -> "pl.DataFrame":
        """Tokens by agent; each spend with `entries`; where runs would stop with `pool`."""
        return self._ask(ledger_rows, self._selection(where, since, until), run, pool, entries)

    def audit(
        self, *, where: str | None = None, since: When = None, until: When = None
    ) -> "pl.DataFrame":
        """The supervision rules that were broken."""
        return self._ask(audit_rows, self._selection(where, since, until))

    def replay(
        self,
        run: str,
        command: str | Sequence[StrPath] = (),
        *,
        at: str | None = None,
        reply: str | Mapping[str, Any] | None = None,
        trials: int = 10,
        base_url: str | None = None,
        api_key_env: str = "OPENAI_API_KEY",
        pool: int | None = None,
        timeout: float = 600,
        ignore: str | Sequence[str] = (),
        keep: StrPath | None = None,
        check: bool = False,
        from_why: bool = False,
    ) -> "pl.DataFrame":
        """Runs `command` again with and without one model reply mended: a row for each arm.

        The program's tools really run again. With `check`, the whole run is replayed with no live
        call, and the one row says whether every request matched.
        """
        import polars as pl

        from tracekit._replay import experiment

        words = shlex.split(command) if isinstance(command, str) else command
        request = experiment.Request(
            run=run,
            command=[os.fspath(word) for word in words],
            at=at,
            reply=json.dumps(dict(reply)) if isinstance(reply, Mapping) else reply,
            trials=trials,
            base_url=base_url,
            api_key_env=api_key_env,
            pool=pool,
            timeout=timeout,
            ignore=[ignore] if isinstance(ignore, str) else ignore,
            keep=None if keep is None else Path(keep),
            check=check,
            from_why=from_why,
        )
        log = logging.getLogger("tracekit")
        result = experiment.replay(self._database, request, log.warning, log.info)
        experiment.keep_note(self._database, result, log.warning)
        optional = {"p_value": pl.Float64, "live_tokens": pl.Int64, "problem": pl.String}
        types = {name: kind for name, kind in optional.items() if name in result.rows[0]}
        return pl.DataFrame(result.rows, schema_overrides=types)


def open(
    path: StrPath | None = None, *, memory_limit: str | None = None, timezone: str | None = None
) -> Store:
    """The store in a file, an exported folder or ":memory:". The first ingest creates it.

    Without a path it is the one that TRACEKIT_DB names, else `tracekit.duckdb`.
    `memory_limit`, such as "2GB", bounds the memory for deriving. `timezone`, such as
    "Asia/Tokyo" or "local", says where days start.
    """
    return Store(path, memory_limit=memory_limit, timezone=timezone)


def spark(
    *paths: Paths,
    out: StrPath,
    master: str | None = None,
    shards: int | None = None,
    labels: Mapping[str, Any] | None = None,
    grades: Paths = (),
    tasks: Paths = (),
    prices: Paths = (),
    input_format: str | None = None,
    scorer: str | None = None,
) -> IngestResult:
    """Derives every view from trace files on Spark, and writes them to `out` as `export` does.

    It runs in the active Spark session if there is one, else in its own on `master`. The default
    is spark-submit's, or else this machine. Bad lines go to `rejects` and raise nothing.
    """
    from tracekit._spark import run_on_spark

    options = IngestOptions(
        labels=labels,
        grades=listed(grades),
        tasks=listed(tasks),
        prices=listed(prices),
        input_format=input_format,
        scorer=scorer,
    )
    traces = [path for each in paths for path in listed(each)]
    return run_on_spark(traces, options, out=out, master=master, shards=shards)


def _warn_of_secrets(sharing: Shared) -> None:
    if sharing.is_warning:
        warnings.warn(str(sharing.message).replace("--redact", "redact=True"), stacklevel=3)


def _is_notebook() -> bool:
    return "IPython" in sys.modules


def _frame(
    database: StoreFile,
    question: Question[[]],
    stacklevel: int = 4,
    tables: Mapping[str, object] | None = None,
) -> "pl.DataFrame":
    """Every method's answer passes through here: the rows are returned, the cautions warned of."""
    with database.read() as connection, ExitStack() as registered:
        for name, table in (tables or {}).items():
            connection.register(name, table)
            registered.callback(connection.unregister, name)
        answer = question(connection)
        frame = answer.frame(connection)
        if _is_notebook():
            from tracekit._notebook import shown

            frame = shown(frame, answer, connection, database)
    for caution in answer.cautions:
        warnings.warn(caution, stacklevel=stacklevel)
    return frame


def listed(paths: Paths) -> list[StrPath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)
