"""How every command asks its question, and shows the answer with its cautions."""

from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec

from tracekit._analysis.answer import Answer, Details
from tracekit._cli.options import Format
from tracekit._database import Database
from tracekit._rendering.figures import figure
from tracekit._rendering.formats import as_csv, as_json, as_markdown, one_line
from tracekit._rendering.plain import tell
from tracekit._rendering.terminal import say
from tracekit._sql import Connection, scalar
from tracekit._store.file import StoreFile

Arguments = ParamSpec("Arguments")

_IS_EMPTY = "select not exists (from runs) and not exists (from _cached_underived_runs)"


def store_of(db: StoreFile | str | None) -> StoreFile:
    """What --db names, or the store that the MCP server hands a command in its place."""
    return db if isinstance(db, StoreFile) else Database(db)


def ask(
    db: StoreFile | str | None,
    question: Callable[Concatenate[Connection, Arguments], Answer[Details]],
    *arguments: Arguments.args,
    **named: Arguments.kwargs,
) -> Answer[Details]:
    """The store is free again before anything is shown."""
    with store_of(db).read() as connection:
        if scalar(connection, _IS_EMPTY):
            tell("The store holds no runs yet. Add some with `tracekit ingest PATH`.", stderr=True)
        return question(connection, *arguments, **named).fetched(connection)


def show(
    answer: Answer[Details],
    shape: Format,
    for_people: Callable[[Answer[Details]], object],
    when_empty: str | None = None,
    write: Callable[[str, Any], str] = figure,
) -> None:
    if shape is Format.json:
        print(as_json(answer.columns, answer.rows))
    elif shape is Format.csv:
        print(as_csv(answer.columns, answer.rows))
    elif shape is Format.markdown:
        print(as_markdown(answer.columns, answer.rows, write))
    elif when_empty and not answer.rows:
        tell(when_empty)
    else:
        for_people(answer)
    for caution in answer.cautions:
        # One that ends in a command stays on one line, to be copied.
        say(one_line(caution), "yellow", stderr=True, wrap=caution.endswith("."))
