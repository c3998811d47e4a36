"""What all pages of one report share: its scope, links, colours and templates."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import Any
from urllib.parse import urlencode

import jinja2
from markupsafe import Markup

from tracekit._analysis.answer import Answer
from tracekit._analysis.columns import heading
from tracekit._analysis.report.overview import Scope
from tracekit._analysis.run_list import NONE, parameter, spending_parameter
from tracekit._analysis.selection import Key
from tracekit._rendering import answers, coding, figures, turns
from tracekit._rendering.figures import squeeze
from tracekit._rendering.formats import one_line, printable
from tracekit._rendering.html import assets, contents, edits
from tracekit._rendering.terminal import explain as explanations

# The colours `--c0` and up in base.css.
_COLOURS = 8
_MOST_NAME_CHARS = 64
_CAUTIONS = "<!-- cautions -->"


@dataclass(frozen=True)
class Site:
    scope: Scope
    served: bool
    architectures: Sequence[str] = field(default_factory=list)
    has_runs: bool = False
    # What a page must send along with a note. None if notes cannot be written.
    writing_key: str | None = None
    # Of the store as a served page found it. The page compares it with later ones.
    stamp: str = ""
    can_review: bool = False

    @property
    def most_chars(self) -> int:
        """Of one text in a transcript."""
        return 200_000 if self.served else 50_000

    def link(self, view: str = "", /, **parameters: object) -> str:
        """A file keeps the served page's address in its fragment."""
        query = urlencode({name: value for name, value in parameters.items() if value is not None})
        return f"{'' if self.served else '#'}/{view}{'?' if query else ''}{query}"

    def runs_of(self, names: Sequence[str], key: Key, **filters: str) -> str:
        group = {parameter(name): value or NONE for name, value in zip(names, key, strict=True)}
        return self.link("runs", **group | filters)

    def spenders(self, names: Sequence[str], key: Key) -> str:
        """The runs behind a row of totals, which splits a run by its calls."""
        group = zip(map(spending_parameter, names), key, strict=True)
        return self.link("runs", **{name: value or NONE for name, value in group})

    def colour(self, architecture: str | None) -> str:
        return self._colours.get(architecture, "neutral")

    def colour_of(self, names: Sequence[str], key: Key) -> str:
        return self.colour(dict(zip(names, key, strict=True)).get("architecture"))

    def render(self, template: str, /, **context: Any) -> Markup:
        page = _environment().get_template(f"{template}.html")
        return Markup(page.render(site=self, **context))

    def show(self, template: str, answer: Answer[Any], /, **context: Any) -> Markup:
        """A view of an answer. Its template must mark the place for the cautions."""
        before, after = self.render(template, **context).split(_CAUTIONS)
        notices = (
            Markup('<p class="notice">{}</p>').format(one_line(text)) for text in answer.cautions
        )
        return Markup("").join([before, *notices, after])

    def page(self, view: Markup, plotly: str) -> str:
        """A served page around one view. `plotly` is the library's address."""
        return str(self.render("document", assets=assets, view=view, plotly=plotly))

    def file(self, views: Mapping[str, str], **runs: object) -> str:
        """A file around all of its views. `runs` says which runs' pages it holds, and lacks."""
        runs = {"packed": {}, "left_out": 0, "without_payloads": 0} | runs
        now = datetime.now(UTC)
        return str(self.render("document", assets=assets, views=views, written=now, **runs))

    @cached_property
    def _colours(self) -> dict[str | None, str]:
        return {name: f"c{place % _COLOURS}" for place, name in enumerate(self.architectures)}


def group_name(names: Sequence[str], key: Key) -> str:
    parts = (_value_name(name, value) for name, value in zip(names, key, strict=True))
    return " · ".join(parts) or "All runs"


def _value_name(name: str, value: str | None) -> str:
    if not value:
        return f"(no {name})"
    # A bare number or truth value does not say what it is.
    bare = value.replace(".", "").isdigit() or value in ("true", "false")
    return f"{name} " * bare + one_line(squeeze(value, _MOST_NAME_CHARS))


def breakable(name: str) -> Markup:
    """Lets a long name wrap after an underscore or a slash, rather than inside a word."""
    return Markup("<wbr>").join(re.split(r"(?<=[_/])", printable(name)))


def last_folders(path: str, count: int) -> str:
    """Projects are often paths, which differ at their ends."""
    return re.sub(rf"^(?:[/~]|\w:).+(?=(?:[/\\][^/\\]+){{{count}}}$)", "…", one_line(path, 300))


def words(name: str) -> str:
    """One of tracekit's own names, such as lost_fact, as it is said."""
    return name.replace("_", " ")


def _shown(value: object) -> object:
    return printable(value) if type(value) is str else value


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {
        "count": "{:,}".format,
        "percent": figures.percent,
        "plural": figures.plural,
        "clip": one_line,
        "squeeze": squeeze,
        "breakable": breakable,
        "words": words,
        "last_folders": last_folders,
    }
    environment.globals |= {
        "figure": figures.figure,
        "heading_of": lambda column: heading(column).capitalize(),
        "group_name": group_name,
        "content": contents.content,
        "arguments_of": edits.arguments,
        "coding": coding,
        "Emphasis": contents.Emphasis,
        "wording": turns,
        "reviewing": answers,
        "explanations": explanations,
        "NONE": NONE,
        "UNKNOWN": figures.UNKNOWN,
    }
    return environment
