"""`health --against`: what differs between two selections of runs. Runs are the unit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tracekit._analysis import cautions
from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.health.incidents import incident_groups, totals, with_key_columns
from tracekit._analysis.health.summary import COLUMNS
from tracekit._analysis.selection import Key, Runs, Selection, select
from tracekit._analysis.statistics.paired import ALPHA
from tracekit._analysis.statistics.unpaired import Means, Rates, Sample, changes
from tracekit._sql import Connection, Row, queries
from tracekit.errors import TracekitError

# The subject of a row that compares a mean. All others compare the share of runs with an incident.
A_RUN = "a run"
_MEASURES = ("cost", "tokens", "active_time", "duration", "incidents")
_COLUMNS = COLUMNS | {
    **dict.fromkeys(("against_events", "against_runs"), "bigint"),
    **dict.fromkeys(("value", "against_value", "difference", "ci_low", "ci_high"), "double"),
    "p_value": "double",
    "verdict": "varchar",
}


@dataclass(frozen=True)
class Side:
    """All that a comparison needs of some runs, so that the two may be in different stores."""

    total: Row
    sizes: dict[Key, int]
    incidents: dict[tuple[Key, str, str | None], Row]
    measures: dict[tuple[Key, str], Row]

    def transcripts(self, key: Key) -> int:
        """How many of a group's runs could show an incident."""
        return int(self.measures[key, "incidents"]["runs"]) if key in self.sizes else 0

    def of_group(self, key: Key) -> "Side":
        return replace(self, sizes={key: self.sizes[key]})


@dataclass(frozen=True)
class Changes:
    by: list[str]
    selected: Side
    against: Side
    # The answer's rows, with `key`, `is_mean` and `is_tried`.
    rows: list[Row]


def side_of(runs: Runs) -> Side:
    groups, total = totals(runs)
    measures = runs.keyed(queries.text("health/run_measures"), "kind")
    # A result without a transcript shows no incidents, whatever happened.
    incidents = incident_groups(runs.narrowed("llm_calls is not null"), total)
    return Side(
        total,
        {row["key"]: row["runs"] for row in groups},
        {(row["key"], row["kind"], row["subject"]): row for row in incidents},
        {(row["key"], row["kind"]): row for row in measures},
    )


def health_against(
    connection: Connection, selection: Selection, against: str, by: Sequence[str] = ()
) -> Answer[Changes]:
    """`against` is a condition over the whole store. What got worse comes first."""
    runs = select(connection, selection, by)
    try:
        others = select(connection, replace(selection, where=against, since=None, until=None), by)
    except TracekitError as problem:
        raise TracekitError(str(problem).replace("--where", "--against", 1)) from None
    # A run counts on one side only: that of `against`, unless this would leave none selected.
    apart = runs.without(others)
    if apart.scalar("select count(*) from _selected"):
        runs = apart
    else:
        others = others.without(runs)
    new, old = side_of(runs), side_of(replace(others, key=runs.key))
    if not new.sizes:
        raise TracekitError("No run is selected, so there is nothing to compare.")
    if not old.sizes:
        raise TracekitError("--against selects no other run, so there is nothing to compare with.")
    compared = compare_sides(new, old)
    rows, columns = with_key_columns(runs, compared, _COLUMNS)
    one_sided = len(new.sizes.keys() ^ old.sizes.keys())
    checks: list[cautions.Check] = [
        cautions.counted_whole,
        lambda _: cautions.groups_on_one_side(one_sided),
        lambda _: cautions.without_transcripts(runs, others),
    ]
    details = Changes(runs.by, new, old, compared)
    return answer(runs, rows, columns, checks=checks, details=details, ids=["run_id"])


def compare_sides(new: Side, old: Side) -> list[Row]:
    pairs: list[tuple[Row, Means | Rates]] = [*_means(new, old), *_rates(new, old)]
    rows = []
    for (row, _), change in zip(pairs, changes([test for _, test in pairs]), strict=True):
        direction = "worse" if change.difference > 0 else "better"
        rows.append(
            row
            | {"difference": change.difference, "ci_low": change.low, "ci_high": change.high}
            | {"p_value": change.p_value, "is_tried": change.is_tried}
            | {"verdict": direction if change.p_value < ALPHA else "unclear"}
        )
    order = ("worse", "better", "unclear")
    return sorted(rows, key=lambda row: (order.index(row["verdict"]), row["p_value"]))


def _means(new: Side, old: Side) -> Iterator[tuple[Row, Means]]:
    for key in new.sizes:
        for kind in _MEASURES:
            a, b = new.measures[key, kind], old.measures.get((key, kind))
            if b and a["runs"] and b["runs"]:
                row = {"key": key, "kind": kind, "subject": A_RUN, "is_mean": True}
                row |= {"runs": a["runs"], "run_id": a["run_id"], "against_runs": b["runs"]}
                row |= {"value": a["mean"], "against_value": b["mean"]}
                samples = (Sample(s["runs"], s["mean"], s["variance"] or 0.0) for s in (a, b))
                yield row, Means(*samples)


def _rates(new: Side, old: Side) -> Iterator[tuple[Row, Rates]]:
    for name in new.incidents | old.incidents:
        key, kind, subject = name
        if not (new.transcripts(key) and old.transcripts(key)):
            continue
        none: Row = {"key": key, "kind": kind, "subject": subject}
        none |= {"events": 0, "runs": 0, "share": 0.0}
        b = old.incidents.get(name, none)
        # One that has gone has its example among the other runs.
        a = new.incidents.get(name) or none | {"run_id": b["run_id"], "event_id": b["event_id"]}
        row = a | {"against_events": b["events"], "against_runs": b["runs"], "is_mean": False}
        row |= {"value": a["share"], "against_value": b["share"]}
        yield row, Rates(a["runs"], new.transcripts(key), b["runs"], old.transcripts(key))
