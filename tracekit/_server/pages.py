"""The report's pages, live. Each holds the store for the length of its request."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version

from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Match, Route
from starlette.types import Scope as RequestScope

from tracekit._analysis import run_list
from tracekit._analysis.answer import answer
from tracekit._analysis.context import growth_by_run
from tracekit._analysis.diff import diff_of
from tracekit._analysis.notes import tags_in_use
from tracekit._analysis.report.overview import Scope, architectures, has_runs, overview, scope_of
from tracekit._analysis.report.rows import Request as Report
from tracekit._analysis.review import reviewable
from tracekit._analysis.show import details
from tracekit._analysis.show.transcript import as_answer, transcripts
from tracekit._changes.notes import note
from tracekit._database import Database
from tracekit._rendering.html import assets, comparison_page, overview_page, run_page, tree_page
from tracekit._rendering.html.site import Site
from tracekit._server.notes import NOTE_FIELDS, NOTES_PATH, REVIEWS_PATH, writing_route
from tracekit._server.review import REVIEW_FIELDS, review_view, save_review
from tracekit._sql import Connection
from tracekit._store import disk
from tracekit.errors import StoreBusyError, TracekitError

_PAYLOAD_CHARS = 200_000
_MOST_CHOICES = 30
_MOST_TAGS = 200
_NO_SNIFFING = {"X-Content-Type-Options": "nosniff"}

Asked = Mapping[str, str]
View = Callable[[Connection, Site, Asked], Response]


class _NotFound(Exception):
    def __init__(self, title: str, message: str, choices: Sequence[tuple[str, str]] = ()) -> None:
        self.title, self.message, self.choices = title, message, choices


class _AnyOtherPage(Route):
    """Leaves what is not a browser's request for a page to the receiver's own answers."""

    def matches(self, scope: RequestScope) -> tuple[Match, RequestScope]:
        if scope["method"] not in ("GET", "HEAD") or scope["path"].startswith("/v1/"):
            return Match.NONE, {}
        return super().matches(scope)


def page_routes(database: Database, report: Report, *, read_only: bool) -> list[BaseRoute]:
    """`report` comes from whoever starts the server, never from a request."""
    blank = Site(Scope(report, []), served=True)
    key = None if read_only else secrets.token_urlsafe()

    def route(path: str, view: View) -> Route:
        def respond(request: Request) -> Response:
            bare = replace(blank, stamp=disk.stamp(database.path))
            try:
                if database.path and not database.path.exists():
                    return _page(bare, bare.render("empty"))
                with database.read() as connection:
                    if not has_runs(connection):
                        return _page(bare, bare.show("empty", answer(connection, [])))
                    scope = scope_of(connection, report)
                    site = Site(scope, True, architectures(connection), True, key, bare.stamp)
                    site = replace(site, can_review=bool(reviewable(connection)))
                    return view(connection, site, request.query_params)
            except _NotFound as problem:
                return _problem(bare, 404, problem.title, problem.message, problem.choices)
            except StoreBusyError as problem:
                response = _problem(bare, 503, "The store is busy", str(problem))
                response.headers["Retry-After"] = "5"
                return response
            except TracekitError as problem:
                return _problem(bare, 500, "The store cannot be shown", str(problem))

        return Route(path, respond)

    def no_such_page(request: Request) -> Response:
        return _problem(blank, 404, "There is no such page", "This address names no page here.")

    return [
        route("/", _overview),
        route("/runs", _runs),
        route("/run", _run),
        route("/compare", _comparison),
        route("/payload", _payloads),
        writing_route(NOTES_PATH, key, partial(note, database), NOTE_FIELDS),
        route("/review", _review),
        writing_route(
            REVIEWS_PATH, key, partial(save_review, database, report.selection), REVIEW_FIELDS
        ),
        Route("/stamp", lambda _: PlainTextResponse(disk.stamp(database.path), headers=_headers())),
        Route("/plotly.js", _plotly),
        _AnyOtherPage("/{path:path}", no_such_page),
    ]


def _overview(connection: Connection, site: Site, asked: Asked) -> Response:
    return _page(site, overview_page.render(site, overview(connection, site.scope)))


def _runs(connection: Connection, site: Site, asked: Asked) -> Response:
    listing = run_list.page(connection, site.scope, asked)
    return _page(site, site.show("runs", listing, listing=listing.details))


def _run(connection: Connection, site: Site, asked: Asked) -> Response:
    run_id = _run_named(connection, site, asked, "run", "id")
    run = transcripts(connection, [run_id])[run_id]
    order = details.reading_order(connection, site.scope.asked.selection)
    frame = run_page.Frame(
        as_answer(connection, run),
        details.other_trials(connection, [run_id], _MOST_CHOICES)[run_id],
        _neighbours(order, run_id),
        tags_in_use(connection, _MOST_TAGS),
        growth_by_run(connection, [run_id])[run_id],
    )
    if asked.get("view") == "tree" or "event" in asked:
        tree = details.trees(connection, [run_id])[run_id]
        return _page(site, tree_page.render(site, frame, tree))
    return _page(site, run_page.render(site, frame, run_page.part_asked(site, run, asked)))


def _review(connection: Connection, site: Site, asked: Asked) -> Response:
    try:
        return _page(site, review_view(connection, site, asked))
    except TracekitError as problem:
        raise _NotFound("There is nothing to review", str(problem)) from None


def _neighbours(order: list[str], run_id: str) -> tuple[str | None, str | None]:
    if run_id not in order:
        return None, None
    place = order.index(run_id)
    padded = [None, *order, None]
    return padded[place], padded[place + 2]


def _comparison(connection: Connection, site: Site, asked: Asked) -> Response:
    a, b = (_run_named(connection, site, asked, "compare", name) for name in "ab")
    runs = transcripts(connection, list({a, b}))
    others = details.other_trials(connection, [a], _MOST_CHOICES)[a]
    return _page(site, comparison_page.render(site, diff_of(connection, runs[a], runs[b]), others))


def _run_named(connection: Connection, site: Site, asked: Asked, view: str, name: str) -> str:
    """The run that a parameter names by its id, or by the start of that."""
    found = details.runs_named(connection, asked.get(name, ""), _MOST_CHOICES)
    if len(found) == 1:
        return found[0]
    if found:
        kept = {key: asked[key] for key in ("id", "a", "b") if key in asked}
        choices = [(run_id, site.link(view, **kept | {name: run_id})) for run_id in found]
        raise _NotFound("Several runs have an id that starts so", "Give more of the id.", choices)
    advice = "No run in the store has this id. It may have been forgotten, or be in another store."
    raise _NotFound("There is no such run", advice)


def _payloads(connection: Connection, site: Site, asked: Asked) -> Response:
    run_id, events = asked.get("id", ""), [asked[key] for key in ("start", "end") if key in asked]
    found = details.payloads(connection, {run_id: events}, _PAYLOAD_CHARS)[run_id]
    return JSONResponse(list(found.items()), headers=_headers())


def _plotly(request: Request) -> Response:
    cached = {"Cache-Control": "private, max-age=31536000, immutable"}
    return Response(assets.plotly(), media_type="text/javascript", headers=_NO_SNIFFING | cached)


def _problem(
    site: Site, status: int, title: str, message: str, choices: Sequence[tuple[str, str]] = ()
) -> Response:
    view = site.render(
        "problem", title=title, message=message, choices=choices, passing=status >= 500
    )
    return _page(site, view, status)


def _page(site: Site, view: Markup, status: int = 200) -> Response:
    plotly = site.link("plotly.js", v=version("plotly"))
    return HTMLResponse(site.page(view, plotly), status, _headers())


def _headers() -> dict[str, str]:
    return _NO_SNIFFING | {
        "Content-Security-Policy": assets.policy(served=True),
        "Referrer-Policy": "no-referrer",
        "Cache-Control": "no-store",
    }
