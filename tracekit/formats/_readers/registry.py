"""The formats that are known: ours, each a module with a `FORMAT`, and those of other packages."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

from tracekit.errors import TracekitError
from tracekit.formats._format import INTERFACE_VERSION, Format

ENTRY_POINTS = "tracekit.formats"
BUILT_IN = "tracekit"
# A file goes to the first format that recognises it, so the loosest comes last.
_OURS = (
    "harbor.reader",
    "harbor.terminal_bench",
    "claude_code.reader",
    "events",
    "atif.reader",
    "codex.reader",
    "inspect.reader",
    "jaeger",
    "langfuse",
    "langsmith",
    "swe.mini_swe_agent",
    "mlflow",
    "openhands.reader",
    "otlp.reader",
    "phoenix",
    "swe.swe_agent",
    "swe.swe_bench",
    "tau2.reader",
    "cline.reader",
    "codex.exec_output",
    "copilot_cli",
    "gemini_cli",
    "opencode.reader",
    "pi",
    "chat.reader",
    "results",
)


@dataclass(frozen=True)
class Known:
    name: str
    package: str
    format: Format | None
    problem: str | None = None


@cache
def known_formats() -> list[Known]:
    """Plug-ins first, since one may know better a file that also looks like a transcript."""
    ours = [import_module(f"{__package__}.{module}").FORMAT for module in _OURS]
    built_in = [Known(each.name, BUILT_IN, each) for each in ours]
    return [*_plug_ins({each.name for each in ours}), *built_in]


@cache
def formats() -> list[Format]:
    return [each.format for each in known_formats() if each.format]


def listing() -> list[dict[str, Any]]:
    return [
        {
            "name": each.name,
            "description": each.format and each.format.description,
            "version": each.format and each.format.version,
            "package": each.package,
            "problem": each.problem,
        }
        for each in sorted(known_formats(), key=lambda each: each.name)
    ]


def format_names() -> str:
    return ", ".join(each.name for each in formats())


def plug_in_problems() -> list[str]:
    return [
        f"The format {each.name} of {each.package} is left out: it {each.problem}."
        for each in known_formats()
        if each.problem
    ]


def find_format(name: str) -> Format:
    for each in sorted(known_formats(), key=lambda each: each.format is None):
        if each.name.lower() == name.lower():
            if each.format is None:
                raise TracekitError(f"The format {name} of {each.package} {each.problem}.")
            return each.format
    raise TracekitError(f"There is no input format {name!r}. The formats are {format_names()}.")


def _plug_ins(taken: set[str]) -> list[Known]:
    from importlib.metadata import entry_points

    found = []
    for point in sorted(entry_points(group=ENTRY_POINTS), key=lambda point: point.name):
        package = point.dist.name if point.dist else point.value
        try:
            loaded = point.load()
        except (Exception, SystemExit) as problem:
            found.append(Known(point.name, package, None, f"failed to load ({problem!r})"))
            continue
        if not isinstance(loaded, Format):
            found.append(Known(point.name, package, None, "is no tracekit.formats.Format"))
        elif loaded.interface > INTERFACE_VERSION:
            needs = f"needs interface version {loaded.interface}, and so a newer tracekit"
            found.append(Known(loaded.name, package, None, needs))
        elif loaded.name.lower() in taken:
            found.append(Known(loaded.name, package, None, "has the name of another format"))
        else:
            taken.add(loaded.name.lower())
            found.append(Known(loaded.name, package, loaded))
    return found
