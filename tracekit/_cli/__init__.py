"""The `tracekit` command."""

import gc
import os
import sys
from collections.abc import Callable, Iterable
from functools import wraps
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from tracekit import __version__
from tracekit._cli.options import with_groups
from tracekit._rendering.plain import tell
from tracekit._sql import connect_ahead
from tracekit.errors import TracekitError, require_utf8

# What the user wants to do, with the commands for that and their modules, in the order of the help.
_GROUPS = {
    "Get traces in": {"ingest": "store", "formats": "formats", "serve": "serve", "run": "run"},
    "See which side wins": {"report": "analyse", "compare": "analyse", "check": "check"},
    "Learn why runs fail": {
        "failures": "failures",
        "explain": "failures",
        "leads": "failures",
        "detect": "detect",
        "replay": "replay",
    },
    "Watch runs that have no grades": {"health": "health"},
    "Let a model read the runs": {"ask": "ask", "review": "ask"},
    "Find and read runs": {
        "runs": "analyse",
        "search": "search",
        "show": "inspect",
        "tree": "inspect",
        "diff": "inspect",
        "note": "inspect",
    },
    "Check spending and limits": {"ledger": "spending", "context": "spending", "audit": "spending"},
    "Get data out": {"sql": "sql", "export": "export", "spark": "export"},
    "Let a coding agent ask": {"mcp": "agents", "skill": "agents"},
    "Look after the store": {"forget": "forget", "rebuild": "store"},
}
_HOMES = {name: home for commands in _GROUPS.values() for name, home in commands.items()}


class _GroupedHelp(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, _HOMES))
        for title, names in _GROUPS.items():
            helps = {
                name: self.commands[name].help or "" for name in names if name in self.commands
            }
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(width), text.partition("\n\n")[0]) for name, text in helps.items()]
                )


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
            for name, value in options.items():
                for text in value if isinstance(value, list | tuple) else [value]:
                    # A file can have any name.
                    if isinstance(text, str) and name != "out" and not os.path.lexists(text):
                        require_utf8(text)
            command(**options)
        except TracekitError as problem:
            tell(str(problem), stderr=True)
            raise typer.Exit(2) from None

    return guarded


def _application(names: Iterable[str]) -> typer.Typer:
    app = typer.Typer(
        cls=_GroupedHelp,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_tracekit)
    for name in names:
        command = getattr(import_module(f"tracekit._cli.{_HOMES[name]}"), name)
        app.command()(_with_plain_errors(with_groups(command)))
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
