"""Frames that show in a notebook as the page that their rows come from."""

import io
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from datetime import UTC, datetime
from typing import Self

import polars as pl
from markupsafe import Markup

from tracekit._analysis.compare import comparison
from tracekit._analysis.diff import diff_runs
from tracekit._analysis.report.overview import Scope, architectures, overview, scope_of
from tracekit._analysis.report.rows import Request
from tracekit._analysis.selection import Selection
from tracekit._analysis.show.transcript import show_run
from tracekit._rendering.html import assets, comparison_page, overview_page, run_page
from tracekit._rendering.html.site import Site
from tracekit._rendering.terminal.compare import print_comparison, print_pairs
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


def transcript_page(connection: Connection, table: Markup, run: str) -> Markup:
    view = run_page.render(_site(connection), run_page.Frame(show_run(connection, run), []))
    return _without_scripts(view)


def diff_page(connection: Connection, table: Markup, a: str, b: str) -> Markup:
    alignment = diff_runs(connection, a, b, False).details
    return _without_scripts(comparison_page.render(_site(connection), alignment, []))


def report_page(connection: Connection, table: Markup, asked: Request) -> Markup:
    site = Site(scope_of(connection, asked), False, architectures(connection), True)
    views = {site.link(): overview_page.render(site, overview(connection, site.scope))}
    page = site.document(
        None, views=views, packed={}, left_out=0, without_payloads=0, written=datetime.now(UTC)
    )
    return table + _FRAME.format("allow-scripts", str(_unlinked(Markup(page))))


def comparison_text(
    connection: Connection, table: Markup, selection: Selection, sides: list[str], on: str | None
) -> Markup:
    found = comparison.compare(connection, selection, sides, on, False).fetched(connection)
    with redirect_stdout(text := io.StringIO()):
        if len(sides) == 2:
            reasons = comparison.compare(connection, selection, sides, on, False, why=True)
            print_comparison(found, False, reasons.fetched(connection).rows)
        else:
            print_pairs(found)
    return Markup("<pre>{}</pre>").format(text.getvalue()) + table


class ShownFrame(pl.DataFrame):
    """An ordinary frame, which draws its page only when a notebook shows it."""

    _page: Callable[[Markup], Markup] | None = None

    @classmethod
    def of(cls, rows: pl.DataFrame, database: StoreFile, page: str, *arguments: object) -> Self:
        def draw(table: Markup) -> Markup:
            with database.read() as connection:
                return Markup(_PAGES[page](connection, table, *arguments))

        frame = cls(rows)
        frame._page = draw
        return frame

    def _repr_html_(self, **options: bool) -> str:
        table = Markup(super()._repr_html_(**options))
        # The store may have been closed since, or the run forgotten.
        with suppress(TracekitError):
            return str(self._page(table) if self._page else table)
        return str(table)


_PAGES: dict[str, Callable[..., Markup]] = {
    "show": transcript_page,
    "diff": diff_page,
    "report": report_page,
    "compare": comparison_text,
}


def _site(connection: Connection) -> Site:
    scope = Scope(Request(None, Selection(), None, False), [])
    return Site(scope, False, architectures(connection), True)


def _without_scripts(view: Markup) -> Markup:
    page = _PAGE.format(assets.policy(served=False), Markup(assets.style()), _unlinked(view))
    return _FRAME.format("", str(page))


def _unlinked(view: Markup) -> Markup:
    """The other pages are not in the notebook. Trace text cannot match: its quotes are escaped."""
    return Markup(str.replace(view, ' href="#/', ' data-href="#/'))
