"""From what the user asked for to answers in the store."""

import math
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from tracekit._analysis.answers import runs_to_ask, stored_questions
from tracekit._analysis.selection import Selection
from tracekit._asking import summary
from tracekit._asking.batches import read_batch, write_batch
from tracekit._asking.grouping import Sorting, answers_to_sort, sortings
from tracekit._asking.jobs import Job, Reading
from tracekit._asking.live import Caller
from tracekit._asking.material import materials
from tracekit._asking.prices import listed_context, price_of
from tracekit._asking.questions import Question, question_asked
from tracekit._asking.results import Results, Tell
from tracekit._changes.answers import keep
from tracekit._database import Database
from tracekit._rendering.figures import plural
from tracekit._secrets import Redactor
from tracekit._sql import Connection
from tracekit.errors import TracekitError
from tracekit.runner import OpenAIModel
from tracekit.runner._servers import checked_url
from tracekit.supervision._pool import require_count

# A context with something to call after each run, with the number of runs.
Progress = Callable[[], AbstractContextManager[Callable[[int], None]]]

_USUAL_CONTEXT = 32_000
_USUAL_MAX_TOKENS = 4000
_RETRIES = 4
_TIMEOUT_S = 600


@dataclass(frozen=True, kw_only=True)
class Request:
    question: str | None
    name: str | None
    model: str | None
    base_url: str | None
    selection: Selection
    choices: Sequence[str]
    group: bool
    with_verdict: bool
    verdict: str | None
    limit: int | None
    dry_run: bool
    max_cost: float | None
    prices: Path | None
    context: int | None
    max_tokens: int | None
    concurrency: int
    api_key_env: str
    write_batch: Path | None
    read_batch: Path | None
    redactor: Redactor = field(default_factory=Redactor)


class Asked(NamedTuple):
    name: str
    # What went wrong or was left undone.
    problems: list[str]


def ask(
    database: Database,
    request: Request,
    tell: Tell,
    progress: Progress = lambda: nullcontext(lambda _: None),
) -> Asked:
    _validate(request)
    database.require()
    if not request.dry_run:
        # A store that cannot be written must say so before anything is paid for.
        with database.write():
            pass
    results = Results(database, tell)
    try:
        if request.read_batch:
            question = read_batch(results, request.read_batch, request.prices, request.redactor)
            if question.is_why and _grouping(database, question, request, _USUAL_CONTEXT):
                tell("To group these answers, run the command that wrote the Batch file again.")
        else:
            with TemporaryFile() as spool:
                question = _ask(results, request, spool, progress)
    finally:
        if results.attempts:
            tell(summary.spent(results.attempts))
    problems = summary.problems(results.attempts, "answer")
    ungrouped = summary.problems(results.attempts, "grouping")
    if request.group or request.read_batch:
        problems += ungrouped
    elif ungrouped:
        # The answers that were asked for are all there.
        tell(" ".join(ungrouped))
    problems += filter(None, [results.stopped])
    if results.stopped and results.attempts and not any(each["calls"] for each in results.attempts):
        raise TracekitError("\n".join(problems))
    return Asked(question.name, problems)


def _validate(request: Request) -> None:
    for flag in ("limit", "context", "max_tokens", "concurrency"):
        if (value := getattr(request, flag)) is not None:
            require_count(f"--{flag.replace('_', '-')}", value, minimum=1)
    if request.max_cost is not None and not 0 <= request.max_cost < math.inf:
        raise TracekitError("--max-cost is an amount in dollars, such as 2.50.")
    if request.base_url:
        checked_url(request.base_url)
    if request.read_batch:
        if request.write_batch or request.dry_run or request.verdict:
            raise TracekitError("--read-batch takes no --write-batch, --dry-run or --verdict.")
    elif not (request.model and (request.base_url or request.write_batch or request.dry_run)):
        raise TracekitError(
            "Name the model and its server, as in --model NAME --base-url "
            "http://127.0.0.1:8080/v1. With --write-batch or --dry-run, --model is enough."
        )


def _ask(results: Results, request: Request, spool: IO[bytes], progress: Progress) -> Question:
    database, tell, model = results.database, results.tell, request.model or ""
    context = request.context or listed_context(model, request.base_url) or _USUAL_CONTEXT
    max_tokens = request.max_tokens or min(_USUAL_MAX_TOKENS, context // 4)
    most_tokens, is_batch = context - max_tokens, request.write_batch is not None
    with database.read() as connection:
        given = (request.question, request.name, request.choices)
        question = question_asked(connection, *given, request.with_verdict, request.verdict)
        price = price_of(connection, model, request.base_url, request.prices, is_batch)
        if request.max_cost is not None and not price.bands:
            raise TracekitError(
                f"--max-cost needs a price, and {model} has none. Give one with --prices FILE, "
                "or bound the work with --limit."
            )
        plan = summary.Plan(model, price, context, max_tokens)
        _spool_jobs(connection, request, question, plan, spool)
        stored = stored_questions(connection).get(question.name)
    former = Question.of(stored) if stored else None
    for line in (*summary.changes(former, question), *plan.lines(request.redactor)):
        tell(line)
    if request.dry_run:
        return question
    if former and former.digest == question.digest and former.verdict != question.verdict:
        keep(database, [replace(former, verdict=question.verdict).note])
    jobs: Iterator[Job] = (pickle.load(spool) for _ in range(plan.runs))
    groups = request.group or question.is_why
    if request.write_batch:
        if request.max_cost is not None and plan.most_cost > request.max_cost:
            raise TracekitError("The batch could pass --max-cost. Take fewer runs with --limit.")
        if groups and not plan.runs:
            jobs = iter(_grouping(database, question, request, most_tokens))
        settings = (question, model, request.base_url, most_tokens, max_tokens)
        count = write_batch(database, request.write_batch, jobs, *settings)
        tell(
            f"Wrote {plural(count, 'request')} to {request.write_batch}. "
            "Read the results back with: tracekit ask --read-batch FILE"
        )
        return question
    client = OpenAIModel(
        model,
        request.base_url or "",
        api_key_env=request.api_key_env,
        max_tokens=max_tokens,
        timeout_s=_TIMEOUT_S,
        retries=_RETRIES,
    )
    limits = (most_tokens, request.concurrency, request.max_cost)
    caller = Caller(client, question, price, *limits, results)
    with progress() as advance:
        caller.run(jobs, lambda: advance(plan.runs))
    if caller.most_tokens < most_tokens:
        tell(f"Prompts were too long for the server, so kept to {caller.most_tokens:,} tokens.")
    if results.stopped and (left := plan.runs - len(results.attempts)):
        results.stopped += f" Not asked: {plural(left, 'run')}. The same command goes on from here."
    # The first round names the modes, and the second sorts the answers that did not fit in it.
    for _ in range(2 * (groups and not results.stopped)):
        before = len(results.attempts)
        caller.run(_grouping(database, question, request, caller.most_tokens))
        if any(attempt["problem"] for attempt in results.attempts[before:]):
            break
    return question


def _spool_jobs(
    connection: Connection,
    request: Request,
    question: Question,
    plan: summary.Plan,
    spool: IO[bytes],
) -> None:
    """The runs wait on disk, so that neither the store nor much memory is held during the calls."""
    runs = runs_to_ask(connection, request.selection, question.name)
    for run in materials(connection, list(runs), question, request.redactor):
        job = Reading(run, question, plan.model)
        if job.fingerprints[run.run_id] == runs[run.run_id]:
            plan.answered += 1
        elif not any(passage.text or passage.result for passage in run.passages):
            plan.empty += 1
        else:
            plan.add(job.fitted(plan.context - plan.max_tokens))
            pickle.dump(job, spool)
            if plan.runs == request.limit:
                break
    plan.selected = len(runs)
    spool.seek(0)


def _grouping(
    database: Database, question: Question, request: Request, most_tokens: int
) -> list[Sorting]:
    with database.read() as connection:
        answers = answers_to_sort(connection, question, request.redactor)
    return sortings(answers, question, most_tokens)
