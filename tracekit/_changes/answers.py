"""Keeping and removing a model's answers, and a person's reviews of them."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from tracekit._analysis.answers import stored_questions
from tracekit._analysis.cautions import labels_not_drawn
from tracekit._analysis.review import Subject, next_to_review, subject_named
from tracekit._analysis.run_ids import find_run
from tracekit._analysis.selection import Selection, select
from tracekit._database import Database
from tracekit._notes.grades import NotGrades, table_rows
from tracekit._notes.note import Note, read_text, stamped
from tracekit.errors import TracekitError

_SOURCE = "tracekit ask"
_SHORT = dict.fromkeys(("y", "true", "1"), "yes") | dict.fromkeys(("n", "false", "0"), "no")


class Labelled(NamedTuple):
    kept: int
    cautions: list[str]
    problems: list[str]


def keep(database: Database, notes: list[Note]) -> None:
    from tracekit._ingest.noting import add_notes

    if notes:
        add_notes(database, notes, _SOURCE)


def remove(database: Database, name: str) -> None:
    with database.read() as connection:
        names = list(stored_questions(connection))
    if name.lower() not in names:
        known = f"They are {', '.join(names)}." if names else "There are none."
        raise TracekitError(f"No question is called {name!r}. {known}")
    keep(database, [stamped("question", {}, None, name.lower())])


def draw(database: Database, selection: Selection, name: str, count: int) -> None:
    """Sees to it that so many runs await review. Drawing again cannot get rid of a run."""
    if count < 1:
        raise TracekitError("--draw takes the number of runs to review, such as 30.")
    with database.read() as connection:
        subject = subject_named(connection, name)
        runs = next_to_review(select(connection, selection), subject)[:count]
    fresh = [row["run_id"] for row in runs if not row["drawn"]]
    keep(database, [stamped("review", {}, run_id, subject.name) for run_id in fresh])


def label_from_file(database: Database, name: str, file: Path) -> Labelled:
    try:
        rows = list(table_rows(read_text(file.expanduser()), file))
    except NotGrades:
        rows = []
    lowered = [
        (line, {key.lower(): value for key, value in row.items()} if isinstance(row, dict) else row)
        for line, row in rows
    ]
    if not any(isinstance(row, dict) and {"run_id", "answer"} <= set(row) for _, row in lowered):
        raise TracekitError(f"{file} needs the columns run_id and answer, and a row for each run.")
    answers = [
        (f"{file}:{line}", row.get("run_id"), row.get("answer"))
        for line, row in lowered
        if isinstance(row, dict)
    ]
    unread = [f"{file}:{line}: {row}." for line, row in lowered if isinstance(row, str)]
    done = label(database, name, answers)
    return done._replace(problems=unread + done.problems)


def label(database: Database, name: str, answers: Iterable[tuple[str, object, object]]) -> Labelled:
    """Each answer comes as its place for messages, its run, and what the person said."""
    said: dict[str, str] = {}
    problems = []
    with database.read() as connection:
        subject = subject_named(connection, name)
        query = "select run_id from reviews where name = ?"
        drawn = {run_id for (run_id,) in connection.execute(query, [subject.name]).fetchall()}
        for place, run, given in answers:
            if given is None or not str(given).strip():
                continue
            try:
                # Our own CSV puts a quote before what a spreadsheet would take for a formula.
                run_id = str(run or "").removeprefix("'")
                run_id = run_id if run_id in drawn else find_run(connection, run_id)
                answer = _choice(subject, given)
                if said.setdefault(run_id, answer) != answer:
                    raise TracekitError(f"An earlier line says {said[run_id]}, and that is kept.")
            except TracekitError as problem:
                problems.append(f"{place}: {problem}")
    notes = [
        stamped("review", {"answer": answer, "question": subject.digest}, run_id, subject.name)
        for run_id, answer in said.items()
        if run_id in drawn
    ]
    keep(database, notes)
    return Labelled(len(notes), list(labels_not_drawn(len(said) - len(notes))), problems)


def _choice(subject: Subject, given: object) -> str:
    allowed = {each.casefold(): each for each in subject.allowed}
    word = str(given).strip().casefold()
    word = word if word in allowed else _SHORT.get(word, word)
    if word not in allowed:
        raise TracekitError(f"The answer {given!r} is not one of {', '.join(subject.allowed)}.")
    return allowed[word]
