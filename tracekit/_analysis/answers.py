"""What a model has answered."""

from typing import NamedTuple

from tracekit._analysis import cautions
from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.selection import Runs, Selection, select
from tracekit._sql import Connection, Row, dicts, queries

YES_NO = ("yes", "no")
UNCLEAR = "unclear"
OTHER = "other"
WHY = "why"

_LEFT_BY_RULES = """run_id in (
    select run_id from failures where cause in ('unexplained', 'failed_check'))"""


class Tally(NamedTuple):
    # Runs by what their answer counts as, and by their mode, each with an example.
    answers: list[Row]
    modes: list[Row]


def stored_questions(connection: Connection) -> dict[str, Row]:
    questions = queries.model("verdicts/asked/_questions").select
    rows = dicts(connection.execute(f"from ({questions}) where text is not null order by name"))
    return {row["name"]: row for row in rows}


def runs_to_ask(connection: Connection, selection: Selection, name: str) -> dict[str, str | None]:
    """Each with its answer's fingerprint. They are shuffled, so that any first few are a sample."""
    query = """select run_id, fingerprint
        from _selected left join (from _given_answers where name = $name) using (run_id)
        order by md5(run_id)"""
    return dict(_asked_about(connection, selection, name).sql(query, name=name).fetchall())


def answers_to(connection: Connection, selection: Selection, name: str) -> Answer[Tally]:
    runs = _asked_about(connection, selection, name)
    own = "(from answers semi join _selected using (run_id) where name = $name)"
    tally = Tally(*(_counts(runs, own, name, column) for column in ("counted_as", "mode")))
    rows = runs.sql(f"from {own} order by run_id", name=name)
    checks = [lambda runs: cautions.about_answers(runs, name)]
    return answer(runs, rows, checks=checks, details=tally, ids=["run_id"])


def _asked_about(connection: Connection, selection: Selection, name: str) -> Runs:
    runs = select(connection, selection)
    return runs.narrowed(_LEFT_BY_RULES) if name == WHY else runs


def _counts(runs: Runs, answers: str, name: str, column: str) -> list[Row]:
    query = f"""
        select {column} as value, count(*) as runs, count(*) / sum(count(*)) over () as share,
            unnest(min({{run_id: run_id, quote: quote, reason: reason, about: mode_description}}))
        from {answers}
        where {column} is not null
        group by value
        order by value in ('no', '{UNCLEAR}', '{OTHER}'), value = 'unsupported', runs desc, value"""
    return runs.rows(query, name=name)
