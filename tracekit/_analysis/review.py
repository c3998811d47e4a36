"""A person's answers on a random sample, set against those of a model or a detector."""

from itertools import takewhile
from operator import itemgetter
from typing import NamedTuple

from tracekit._analysis import cautions
from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.answers import UNCLEAR, YES_NO, stored_questions
from tracekit._analysis.ordering import grouped
from tracekit._analysis.run_ids import ShortIds, short_ids
from tracekit._analysis.selection import Runs, Selection, select
from tracekit._analysis.statistics.corrected import Stratum, corrected, reviews_to_halve
from tracekit._sql import Connection, Row, queries, scalar
from tracekit.errors import TracekitError

_COLUMNS = {
    **dict.fromkeys(("name", "answer"), "varchar"),
    **dict.fromkeys(("runs", "unsupported"), "bigint"),
    "rate": "double",
    "reviewed": "bigint",
    **dict.fromkeys(("agreement", "corrected_rate", "ci_low", "ci_high"), "double"),
    "more_reviews": "bigint",
    "width_after": "double",
    "disagreements": "struct(run_id varchar, said varchar, review varchar, reason varchar)[]",
}
_FIRST_REVIEWS = 30


class Subject(NamedTuple):
    """A question, or a detector, which has no `digest`."""

    name: str
    text: str
    choices: list[str]
    digest: str | None
    # Whether the model was told the verdict, so that the person should be too.
    with_verdict: bool = False

    @property
    def allowed(self) -> list[str]:
        return [*self.choices, UNCLEAR]


def reviewable(connection: Connection) -> list[str]:
    """The questions and the saved detectors."""
    saved = connection.execute(queries.text("own_detectors/saved")).fetchall()
    return [*stored_questions(connection), *(name for name, _ in saved)]


def subject_named(connection: Connection, name: str) -> Subject:
    if row := stored_questions(connection).get(name.lower()):
        return Subject(row["name"], row["text"], row["choices"], row["digest"], row["with_verdict"])
    names = reviewable(connection)
    if name in names or scalar(connection, "select exists (from findings where kind = ?)", [name]):
        return Subject(name, f"Should the detector {name} fire on this run?", list(YES_NO), None)
    known = ", ".join(names) or "none"
    raise TracekitError(f"No question or saved detector is called {name!r}. There are: {known}.")


def next_to_review(runs: Runs, subject: Subject) -> list[Row]:
    """The runs without a review, in the order in which they are drawn."""
    return [row for row in _in_drawing_order(runs, subject) if row["review"] is None]


def awaiting_review(
    connection: Connection, selection: Selection, name: str, most: int | None = None
) -> Answer[Subject]:
    """A sheet to fill in. It does not show what the model said."""
    subject, runs = subject_named(connection, name), select(connection, selection)
    drawn = [row for row in next_to_review(runs, subject) if row["drawn"]]
    columns = dict.fromkeys(("run_id", "answer"), "varchar")
    return answer(runs, drawn[:most], columns, details=subject, ids=["run_id"])


def review_rates(connection: Connection, selection: Selection, name: str) -> Answer[ShortIds]:
    """One row for yes, or for each of the user's choices."""
    subject, runs = subject_named(connection, name), select(connection, selection)
    rows = _in_drawing_order(runs, subject)
    # Past the first run that was not drawn, the draws were made from other runs than these.
    drawn = list(takewhile(itemgetter("drawn"), rows))
    sample = [row for row in drawn if row["review"]]
    outside = sum(bool(row["review"]) for row in rows[len(drawn) :])
    choices = ["yes"] if set(subject.choices) == set(YES_NO) else subject.choices
    differing = [row for row in sample if row["said"] != row["review"]]
    shared = {
        "name": subject.name,
        "runs": len(rows),
        "unsupported": sum(row["said"] == "unsupported" for row in rows),
        "reviewed": len(sample),
        "agreement": 1 - len(differing) / len(sample) if sample else None,
        "disagreements": [
            {key: row[key] for key in ("run_id", "said", "review", "reason")} for row in differing
        ],
    }
    counts = (len(sample), len(drawn) - len(sample), outside)
    return answer(
        runs,
        [shared | _rates(choice, rows, sample) for choice in choices if rows],
        _COLUMNS,
        checks=[lambda _: cautions.about_reviews(subject.name, *counts)],
        details=short_ids(connection, (row["run_id"] for row in differing)),
    )


def _rates(choice: str, rows: list[Row], sample: list[Row]) -> Row:
    rate = sum(row["said"] == choice for row in rows) / len(rows)
    if not sample:
        return {"answer": choice, "rate": rate, "more_reviews": min(_FIRST_REVIEWS, len(rows))}
    reviews = grouped(sample, itemgetter("said"))
    strata = [
        Stratum(len(alike), len(own), sum(row["review"] == choice for row in own), said == choice)
        for said, alike in grouped(rows, itemgetter("said")).items()
        for own in [reviews.get(said, [])]
    ]
    names = ("corrected_rate", "ci_low", "ci_high", "more_reviews", "width_after")
    figures = (*corrected(strata), *reviews_to_halve(strata))
    return {"answer": choice, "rate": rate, **dict(zip(names, figures, strict=True))}


def _in_drawing_order(runs: Runs, subject: Subject) -> list[Row]:
    query = queries.text("review/drawing_order")
    return runs.rows(query, name=subject.name, is_detector=subject.digest is None)
