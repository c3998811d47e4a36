"""The `replay` command."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tracekit._analysis.answer import Answer
from tracekit._cli.answers import show
from tracekit._cli.options import ApiKeyEnv, Db, Format, Run, Shape, option
from tracekit._cli.waiting import interruptible
from tracekit._database import Database
from tracekit._rendering.terminal import say, tables, warn
from tracekit.errors import TracekitError

if TYPE_CHECKING:
    from tracekit._replay.experiment import Result

_SHOWN = ("arm", "passed", "failed", "incomplete", "p_value", "live_calls", "live_tokens")


def replay(
    run: Run,
    command: Annotated[
        list[str] | None,
        typer.Argument(
            help="Your program, after --. Exit status 0 is a pass. A run of `tracekit run` needs "
            "none.",
            metavar="COMMAND",
            show_default=False,
        ),
    ] = None,
    at: Annotated[
        str | None,
        option("The model reply to edit. Default: the one at the root cause.", metavar="EVENT"),
    ] = None,
    reply: Annotated[
        str | None,
        option("What the model says there instead. Default: from the finding.", metavar="TEXT"),
    ] = None,
    reply_file: Annotated[
        Path | None,
        option("The same from a file: text, or a JSON message with tool_calls.", metavar="FILE"),
    ] = None,
    from_why: Annotated[
        bool, option("Take the place and the reply from `ask --why`.", "--from-why")
    ] = False,
    trials: Annotated[int, typer.Option(help="Trials in each arm.", metavar="N", min=1)] = 10,
    base_url: Annotated[
        str | None, option("The OpenAI-compatible server for the later calls.", metavar="URL")
    ] = None,
    api_key_env: ApiKeyEnv = "OPENAI_API_KEY",
    pool: Annotated[
        int | None,
        typer.Option(help="Live tokens that all trials share.", metavar="TOKENS", min=0),
    ] = None,
    timeout: Annotated[float, typer.Option(help="For each trial.", metavar="SECONDS")] = 600,
    ignore: Annotated[
        list[str] | None,
        option("Text that may differ, besides times and ids. Repeatable.", metavar="REGEX"),
    ] = None,
    keep: Annotated[
        Path | None, option("Keep each trial's output and traces here.", metavar="FOLDER")
    ] = None,
    check: Annotated[
        bool,
        option("Replay the whole run with no live call; fail at the first difference.", "--check"),
    ] = False,
    shape: Shape = Format.table,
    db: Db = None,
) -> None:
    """Test a run's cause: run its program again, with and without one model reply mended.

    Model calls before that reply get their recorded answers, through OPENAI_BASE_URL, and only
    later ones go to --base-url. The program's tools really run again, in every trial.

    \b
    Examples:
      tracekit replay 3f2a --trials 10 --base-url http://127.0.0.1:8080/v1 -- python agent.py
      tracekit replay 3f2a --check -- python agent.py
      tracekit replay 929cd90b
    """
    from tracekit._replay import experiment

    if reply_file and reply is not None:
        raise TracekitError("Give --reply or --reply-file, not both.")
    request = experiment.Request(
        run=run,
        command=command or (),
        at=at,
        reply=_read(reply_file) if reply_file else reply,
        trials=trials,
        base_url=base_url,
        api_key_env=api_key_env,
        pool=pool,
        timeout=timeout,
        ignore=ignore or (),
        keep=keep,
        check=check,
        from_why=from_why,
    )
    database, caution = Database(db), partial(warn, style="yellow")
    # The trial has a session of its own, so whatever ends this command must end it too.
    with interruptible("Interrupted. The trial was stopped, and no result is kept."):
        result = experiment.replay(database, request, caution, warn)
    _print(result, shape, check)
    experiment.keep_note(database, result, caution)
    if not result.succeeded:
        raise typer.Exit(1)


def _print(result: "Result", shape: Format, check: bool) -> None:
    if not (check and shape is Format.table):
        found: Answer[None] = Answer(result.rows, dict.fromkeys(result.rows[0], ""))
        show(found, shape, lambda _: tables.print_columns(result.rows, *_SHOWN))
        say(stderr=shape is not Format.table)
    say(result.sentence, stderr=shape is not Format.table, wrap=False)


def _read(path: Path) -> str:
    try:
        return path.expanduser().read_text(encoding="utf-8-sig").rstrip("\n")
    except OSError as error:
        raise TracekitError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise TracekitError(f"{path} is not UTF-8. Save it as that.") from None
