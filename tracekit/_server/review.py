"""The page on which a person answers a drawn sample, without seeing the model's answers."""

from collections.abc import Mapping

from markupsafe import Markup

from tracekit._analysis.answer import answer
from tracekit._analysis.review import awaiting_review, review_rates, reviewable
from tracekit._analysis.selection import Selection
from tracekit._analysis.show.transcript import transcripts
from tracekit._changes import answers
from tracekit._database import Database
from tracekit._rendering.html import run_page
from tracekit._rendering.html.site import Site
from tracekit._sql import Connection
from tracekit.errors import TracekitError

REVIEW_FIELDS = ("name", "run", "answer", "draw")


def review_view(connection: Connection, site: Site, asked: Mapping[str, str]) -> Markup:
    """The next drawn run. With none left, the rates, which would give answers away before."""
    if "name" not in asked:
        return site.show("reviews", answer(connection, []), names=reviewable(connection))
    selection = site.scope.asked.selection
    sheet = awaiting_review(connection, selection, asked["name"]).fetched(connection)
    subject = sheet.details
    if asked.get("run") or sheet.rows:
        run_id = asked.get("run") or sheet.rows[0]["run_id"]
        if run := transcripts(connection, [run_id]).get(run_id):
            nodes = run_page.unmarked(run, with_verdict=subject.with_verdict)
            context = {"run": run, "nodes": nodes, "waiting": len(sheet.rows)}
            return site.show("review", sheet, subject=subject, last=asked.get("last"), **context)
    rates = review_rates(connection, selection, subject.name).fetched(connection)
    context = {"rows": rates.rows, "short": rates.details, "last": asked.get("last")}
    return site.show("review_rates", rates, subject=subject, **context)


def save_review(
    database: Database,
    selection: Selection,
    name: str = "",
    run: str = "",
    answer: str = "",
    draw: str = "",
) -> None:
    if draw:
        answers.draw(database, selection, name, int(draw[:9]) if draw.isdecimal() else 0)
        return
    done = answers.label(database, name, [(run, run, answer)])
    if not done.kept:
        raise TracekitError(" ".join([*done.problems, *done.cautions]) or "Choose an answer.")
