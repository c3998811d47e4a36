"""The commands that let a model read the runs, and check its answers."""

from pathlib import Path
from typing import Annotated

import typer

from tracekit._analysis.answers import WHY, answers_to
from tracekit._analysis.review import awaiting_review, review_rates
from tracekit._analysis.selection import Selection, column_names
from tracekit._cli import answers
from tracekit._cli.options import SELECTION, ApiKeyEnv, Db, Format, RedactPatterns, Shape, option
from tracekit._cli.waiting import interruptible, progress
from tracekit._database import Database
from tracekit._rendering.figures import plural
from tracekit._rendering.formats import one_line
from tracekit._rendering.terminal import say, warn
from tracekit._rendering.terminal.ask import print_answers, print_review, print_sample
from tracekit._secrets import Redactor
from tracekit.errors import TracekitError


def ask(
    question: Annotated[
        str | None,
        typer.Argument(
            help="In plain words; or the name of one that you asked before; or a ready one: "
            "cheated, gave_up, broken_task, false_success, user_annoyed.",
            metavar="[QUESTION]",
            show_default=False,
        ),
    ] = None,
    name: Annotated[
        str | None, option("Its name in --by, --where and `answers`.", "--name", metavar="NAME")
    ] = None,
    why: Annotated[
        bool, option("Ask why the failures that rules do not explain failed.", "--why")
    ] = False,
    model: Annotated[str | None, option("The model that reads.", "--model", metavar="NAME")] = None,
    base_url: Annotated[str | None, option("Its OpenAI-compatible server.", metavar="URL")] = None,
    api_key_env: ApiKeyEnv = "OPENAI_API_KEY",
    selection: Selection = SELECTION,
    choices: Annotated[
        list[str] | None, option("Your own answers, in place of yes and no.", metavar="A,B")
    ] = None,
    group: Annotated[bool, option("Sort the answers into a few named modes.", "--group")] = False,
    with_verdict: Annotated[
        bool, option("Tell the model each run's verdict and side.", "--with-verdict")
    ] = False,
    verdict: Annotated[
        str | None, option("Make a supported yes this verdict.", metavar="pass|fail")
    ] = None,
    limit: Annotated[int | None, option("Try only so many runs, at random.", metavar="N")] = None,
    dry_run: Annotated[bool, option("Only say what it would cost.", "--dry-run")] = False,
    max_cost: Annotated[float | None, option("Stop at this estimated cost.", metavar="USD")] = None,
    prices: Annotated[
        Path | None, option("The model's price, in TOML, if it has none.", metavar="FILE")
    ] = None,
    context: Annotated[
        int | None, option("The model's context. Default: as listed, else 32000.", metavar="TOKENS")
    ] = None,
    max_tokens: Annotated[
        int | None, option("The longest reply. Default: up to 4000.", metavar="TOKENS")
    ] = None,
    concurrency: Annotated[int, typer.Option(help="Calls at once.", metavar="N")] = 4,
    redact_pattern: RedactPatterns = None,
    write_batch: Annotated[
        Path | None, option("Write the requests as a Batch API file instead.", metavar="FILE")
    ] = None,
    read_batch: Annotated[
        Path | None, option("Read such a batch's results.", metavar="FILE")
    ] = None,
    remove: Annotated[
        str | None, option("Remove a question, its answers and reviews.", metavar="NAME")
    ] = None,
    shape: Shape = Format.table,
    db: Db = None,
) -> None:
    """Put a question about each run to a model, and check its quotes.

    The runs are sent to the server that you name, with their secrets replaced. The answers are
    only as good as that model: `tracekit review` measures them.

    \b
    Examples:
      tracekit ask "Did it apologise?" --name apologised --model M --base-url URL --limit 5
      tracekit ask --why --model M --base-url URL --max-cost 2
      tracekit ask cheated --model M --write-batch requests.jsonl
      tracekit ask --read-batch results.jsonl
    """
    from tracekit._asking import asking
    from tracekit._changes import answers as changes

    if why + (question is not None) + (remove is not None) > 1:
        raise TracekitError("Give only one of: QUESTION, --why, --remove NAME.")
    database = Database(db)
    if remove is not None:
        changes.remove(database, remove)
        say(one_line(f"Removed the question {remove}, with its answers and reviews."))
        return
    request = asking.Request(
        question=WHY if why else question,
        name=name,
        model=model,
        base_url=base_url,
        api_key_env=api_key_env,
        selection=selection,
        choices=column_names(choices or ()),
        group=group,
        with_verdict=with_verdict,
        verdict=verdict,
        limit=limit,
        dry_run=dry_run,
        max_cost=max_cost,
        prices=prices,
        context=context,
        max_tokens=max_tokens,
        concurrency=concurrency,
        redactor=Redactor(redact_pattern or ()),
        write_batch=write_batch,
        read_batch=read_batch,
    )
    with interruptible("Interrupted. The answers so far are kept; the same command goes on."):
        asked = asking.ask(database, request, _tell, lambda: progress("runs"))
    if not (dry_run or write_batch):
        found = answers.ask(database, answers_to, selection, asked.name)
        answers.show(found, shape, print_answers, "There are no answers.")
    _end(asked.problems)


def review(
    name: Annotated[
        str, typer.Argument(help="A question of `ask`, or a saved detector.", metavar="NAME")
    ],
    draw: Annotated[
        int | None, option("Draw so many runs at random, for you to answer.", metavar="N")
    ] = None,
    labels: Annotated[
        Path | None, option("Your answers: CSV or JSONL with run_id and answer.", metavar="FILE")
    ] = None,
    selection: Selection = SELECTION,
    shape: Shape = Format.table,
    db: Db = None,
) -> None:
    """Check a model's answers against yours on a random sample, and correct its rate.

    Answer the drawn runs in a file, or by keyboard under Review in `tracekit serve`.

    \b
    Examples:
      tracekit review cheated --draw 30 --format csv > labels.csv
      tracekit review cheated --labels labels.csv
      tracekit review cheated
    """
    from tracekit._changes import answers as changes

    database = Database(db)
    if draw is not None and labels:
        raise TracekitError("Give --draw or --labels, not both.")
    if draw is not None:
        changes.draw(database, selection, name, draw)
        sample = answers.ask(database, awaiting_review, selection, name, draw)
        answers.show(sample, shape, print_sample, "No run is left to review.")
        return
    problems = []
    if labels:
        labelled = changes.label_from_file(database, name, labels)
        _tell(f"Kept {plural(labelled.kept, 'review')}.")
        for line in labelled.cautions:
            _tell(line, "yellow")
        problems = labelled.problems
    rates = answers.ask(database, review_rates, selection, name)
    answers.show(rates, shape, print_review, "No selected run has an answer.")
    _end(problems)


def _tell(text: str, style: str = "") -> None:
    warn(one_line(text), style)


def _end(problems: list[str]) -> None:
    for problem in problems:
        _tell(problem, "red")
    if problems:
        raise typer.Exit(1)
