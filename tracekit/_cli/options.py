"""Options that several commands share."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tracekit._secrets import Redactor
from tracekit.errors import TracekitError

if TYPE_CHECKING:
    from tracekit._analysis.selection import Selection


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    markdown = "markdown"


def option(help_text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help_text, metavar=metavar, show_default=False)


Db = Annotated[
    str | None,
    option("The store. Default: $TRACEKIT_DB, else tracekit.duckdb.", "--db", metavar="PATH"),
]
Shape = Annotated[
    Format, typer.Option("--format", help="How to print the rows.", case_sensitive=False)
]
Where = Annotated[
    str | None,
    option(
        "A SQL condition on columns of `runs`, labels, day, week, month, tag, cause, topic "
        "or ending.",
        "--where",
        metavar="SQL",
    ),
]
Since = Annotated[
    str | None,
    option(
        "Runs that started from this date or time on, or in the last 12h, 7d or 2w.", metavar="WHEN"
    ),
]
Until = Annotated[
    str | None,
    option("Runs that started before this time, or by the end of this date.", metavar="WHEN"),
]
Timezone = Annotated[
    str | None,
    option(
        "Where days start, such as Asia/Tokyo or local. Default: $TRACEKIT_TIMEZONE, else UTC.",
        metavar="ZONE",
    ),
]
By = Annotated[
    list[str] | None,
    option(
        "Columns of `runs`, labels, day, week, month, tag, cause, topic or ending, with commas.",
        "--by",
        metavar="NAMES",
    ),
]
Run = Annotated[
    str, typer.Argument(help="A run's id, a unique prefix of it, or its trace file.", metavar="RUN")
]
Labels = Annotated[
    list[str] | None, option("Label every run that is read. Repeatable.", "--label", metavar="K=V")
]
Grades = Annotated[
    list[Path] | None,
    option("Verdicts and labels: CSV, JSONL or a summary.json.", "--grades", metavar="FILE"),
]
Tasks = Annotated[
    list[Path] | None,
    option(
        "Task specs in TOML, which name and grade runs, or a SWE-bench data set.",
        "--tasks",
        metavar="FILE",
    ),
]
Prices = Annotated[
    list[Path] | None, option("Your own model prices, in TOML.", "--prices", metavar="FILE")
]
InputFormat = Annotated[
    str | None,
    option(
        "One of `tracekit formats`. Default: told from the content.",
        "--input-format",
        metavar="NAME",
    ),
]
Scorer = Annotated[
    str | None,
    option("The scorer that decides, where a log has several.", "--scorer", metavar="NAME"),
]
Redact = Annotated[
    bool, option("Replace API keys, tokens, private keys and passwords in URLs.", "--redact")
]
RedactPatterns = Annotated[
    list[str] | None,
    option("Redact what this matches too. Repeatable.", "--redact-pattern", metavar="REGEX"),
]
ApiKeyEnv = Annotated[
    str, typer.Option(help="Environment variable that holds its key.", metavar="NAME")
]
MemoryLimit = Annotated[
    str | None,
    option(
        "Memory for deriving, such as 2GB. Default: $TRACEKIT_MEMORY_LIMIT, else 4GB.",
        "--memory-limit",
        metavar="SIZE",
    ),
]


@dataclass(frozen=True)
class _Group:
    build: Callable[..., Any]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """A parameter whose default is a group stands for its options, and gets their value."""
    own = signature(command).parameters
    groups = {
        name: each.default.build for name, each in own.items() if type(each.default) is _Group
    }
    parts = {name: signature(build).parameters for name, build in groups.items()}
    flat = [part for name, each in own.items() for part in parts.get(name, {name: each}).values()]

    @wraps(command)
    def grouped(**options: Any) -> None:
        for name, build in groups.items():
            options[name] = build(**{part: options.pop(part) for part in parts[name]})
        command(**options)

    grouped.__signature__ = Signature(flat)  # type: ignore[attr-defined]
    grouped.__annotations__ = {part.name: part.annotation for part in flat}
    return grouped


def _selection(
    where: Where = None, since: Since = None, until: Until = None, timezone: Timezone = None
) -> "Selection":
    from tracekit._analysis.selection import Selection

    return Selection(where, since, until, timezone)


def _reading(
    label: Labels = None,
    grades: Grades = None,
    tasks: Tasks = None,
    prices: Prices = None,
    input_format: InputFormat = None,
    scorer: Scorer = None,
) -> dict[str, Any]:
    """The keywords of `IngestOptions` that were given."""
    given: dict[str, Any] = {"labels": parse_labels(label), "grades": grades, "tasks": tasks}
    given |= {"prices": prices, "input_format": input_format, "scorer": scorer}
    return {name: value for name, value in given.items() if value}


def _redaction(redact: Redact = False, redact_pattern: RedactPatterns = None) -> Redactor | None:
    return Redactor.asked_for(redact, redact_pattern or ())


SELECTION: Any = _Group(_selection)
READING: Any = _Group(_reading)
REDACTION: Any = _Group(_redaction)


def parse_labels(pairs: list[str] | None) -> dict[str, str]:
    labels = {}
    for pair in pairs or []:
        key, _, value = pair.partition("=")
        if not key.strip() or not value.strip():
            raise TracekitError(f"--label {pair!r} needs the form KEY=VALUE, as in prompt=v2.")
        labels[key.strip()] = value.strip()
    return labels
