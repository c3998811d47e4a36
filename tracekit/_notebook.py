"""Frames that show in a notebook as the page that their rows come from."""

import io
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from dataclasses import replace
from typing import Any

import polars as pl
from markupsafe import Markup

from tracekit._analysis.answer import Answer
from tracekit._analysis.compare.comparison import Compared
from tracekit._analysis.diff import Alignment
from tracekit._analysis.report.overview import Scope, architectures, overview, scope_of
from tracekit._analysis.report.rows import Request
from tracekit._analysis.selection import Selection
from tracekit._analysis.show.excerpt import Excerpt
from tracekit._rendering.html import assets, comparison_page, overview_page, run_page
from tracekit._rendering.html.site import Site
from tracekit._rendering.terminal.compare import print_comparison
from tracekit._sql import Connection
from tracekit._store.file import StoreFile
from tracekit.errors import TracekitError

# A frame of another origin keeps trace text and our styles away from the notebook.
_FRAME = Markup(
    '<iframe sandbox="{}" srcdoc="{}" '
    'style="width: 100%; height: 44rem; border: 0; resize: vertical"></iframe>'
)
_PAGE = Markup(
    '<!doctype html><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{}">'
    '<style>{}</style><main class="wrap">{}</main>'
)


class ShownFrame(pl.DataFrame):
    """An ordinary frame, which draws its page only when a notebook shows it."""

    _page: Callable[[Markup], Markup] | None = None

    def _repr_html_(self, **options: bool) -> str:
        table = Markup(super()._repr_html_(**options))
        # A report reads the store, which may have been closed since.
        with suppress(TracekitError):
            return str(self._page(table) if self._page else table)
        return str(table)


def shown(
    rows: pl.DataFrame, answer: Answer[Any], connection: Connection, database: StoreFile
) -> pl.DataFrame:
    """The answer's frame, with a page if its details have one."""
    frame = ShownFrame(rows)
    match answer.details:
        case Excerpt(run, numbers=None):
            site, around = _site(connection), run_page.Frame(replace(answer, details=run), [])
            frame._page = lambda _: _without_scripts(run_page.render(site, around))
        case Alignment():
            site = _site(connection)
            frame._page = lambda _: _without_scripts(comparison_page.render(site, answer, []))
        case Compared(rows_of="tasks" | "pairs"):
            fetched = replace(answer, source=rows.to_dicts())
            frame._page = lambda table: _comparison_text(fetched) + table
        case Request() as asked:
            frame._page = lambda table: table + _report_page(database, asked)
        case _:
            return rows
    return frame


def _report_page(database: StoreFile, asked: Request) -> Markup:
    with database.read() as connection:
        site = Site(scope_of(connection, asked), False, architectures(connection), True)
        view = overview_page.render(site, overview(connection, site.scope))
    return _FRAME.format("allow-scripts", str(_unlinked(Markup(site.file({site.link(): view})))))


def _comparison_text(answer: Answer[Compared]) -> Markup:
    with redirect_stdout(text := io.StringIO()):
        print_comparison(answer)
    return Markup("<pre>{}</pre>").format(text.getvalue())


def _site(connection: Connection) -> Site:
    return Site(Scope(Request(None, Selection()), []), False, architectures(connection), True)


def _without_scripts(view: Markup) -> Markup:
    page = _PAGE.format(assets.policy(served=False), Markup(assets.style()), _unlinked(view))
    return _FRAME.format("", str(page))


def _unlinked(view: Markup) -> Markup:
    """The other pages are not in the notebook. Trace text cannot match: its quotes are escaped."""
    return Markup(str.replace(view, ' href="#/', ' data-href="#/'))
