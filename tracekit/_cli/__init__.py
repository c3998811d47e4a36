"""The `tracekit` command."""

import gc
import sys
from collections.abc import Callable, Iterable
from functools import wraps
from importlib import import_module
from typing import Annotated, Any

import typer

from tracekit import __version__
from tracekit._rendering.plain import tell
from tracekit._sql import connect_ahead
from tracekit.errors import TracekitError

# Each command and its module, in the order of the help.
_HOMES = {
    "ingest": "store",
    "formats": "formats",
    "report": "analyse",
    "runs": "analyse",
    "compare": "analyse",
    "check": "check",
    "failures": "failures",
    "explain": "failures",
    "detect": "detect",
    "replay": "replay",
    "show": "inspect",
    "tree": "inspect",
    "diff": "inspect",
    "search": "search",
    "note": "inspect",
    "ledger": "spending",
    "audit": "spending",
    "sql": "sql",
    "run": "run",
    "serve": "serve",
    "export": "export",
    "spark": "export",
    "forget": "forget",
    "rebuild": "store",
}


def _print_version(asked: bool) -> None:
    if asked:
        print(f"tracekit {__version__}")
        raise typer.Exit


def _tracekit(
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    """Store traces of multi-agent LLM runs; learn which architecture wins and why a run failed.

    \b
    Examples:
      tracekit ingest traces/
      tracekit report --by architecture,task
      tracekit failures

    Exit status: 0 is success, 1 found a problem, 2 could not run.
    """


def _with_plain_errors(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def guarded(**options: Any) -> None:
        try:
            command(**options)
        except TracekitError as problem:
            tell(str(problem), stderr=True)
            raise typer.Exit(2) from None

    return guarded


def _application(names: Iterable[str]) -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_tracekit)
    for name in names:
        command = getattr(import_module(f"tracekit._cli.{_HOMES[name]}"), name)
        app.command()(_with_plain_errors(command))
    return app


def __getattr__(name: str) -> typer.Typer:
    """`app` has every command."""
    if name != "app":
        raise AttributeError(name)
    return _application(_HOMES)


def main() -> None:
    # Commands make many small objects and few cycles, so the collector need seldom run.
    gc.set_threshold(100_000)
    # Threads that drive DuckDB need the interpreter often and briefly, beside one that reads.
    sys.setswitchinterval(0.0002)
    # A terminal that cannot show a character must not end the command.
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    # Loading every command would take a good part of a quick one's time.
    asked = [name for name in sys.argv[1:2] if name in _HOMES]
    if asked:
        connect_ahead()
    try:
        _application(asked or _HOMES)(prog_name="tracekit")
    finally:
        # Nor need it look through everything once more as the process ends.
        gc.freeze()
