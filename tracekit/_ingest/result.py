"""What an ingest did, in counts and in words."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, fields
from itertools import zip_longest
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from tracekit._ingest.batches import Batch, Skip
from tracekit._ingest.discovery import source_name
from tracekit._ingest.log import LogWriter
from tracekit._sql import as_text_list, queries
from tracekit.formats._internal import Reject, registry

MESSAGES_A_KIND = 10


@dataclass(frozen=True)
class IngestResult:
    """What an ingest did."""

    new: int
    """Events added to the log."""
    already_there: int
    """Events that the log held before."""
    skipped: int
    """Files that hold no traces; see the `skipped_files` view."""
    rejected: int
    """Lines, records or named files that were not stored; see the `rejects` view."""
    grades: int
    """Rows of grades files that said something new."""
    unmatched_grades: int
    """Rows of these grades files whose run has not arrived yet."""
    messages: tuple[str, ...]
    """Warnings, and the first few rejects and skipped files, in words."""
    superseded: int = 0
    """Runs whose earlier reading was replaced, by a newer reader or because their log changed."""
    underived: int = 0
    """Runs that are stored but could not be derived; see the `underived_runs` view."""
    redacted: int = 0
    """Secrets that were replaced."""
    runs: int = 0
    """Runs that the files hold, new or not."""


class Warned(NamedTuple):
    kind: str
    subject: str
    runs: int
    run_id: str
    detail: str


@dataclass
class Tally:
    """Parts of one ingest, such as Spark's tasks, each keep one. They add up."""

    new: int = 0
    already_there: int = 0
    superseded: int = 0
    updated: int = 0
    grades: int = 0
    rejected: int = 0
    redacted: int = 0
    runs: int = 0
    first_rejects: list[tuple[str, Reject]] = field(default_factory=list)
    half_written: list[tuple[str, int]] = field(default_factory=list)
    skips: list[Skip] = field(default_factory=list)
    claimed: list[str] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)
    underived: list[tuple[str, str]] = field(default_factory=list)
    warned: list[Warned] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, parts: Iterable["Tally"]) -> "Tally":
        total = cls()
        for part in parts:
            for each in fields(cls):
                setattr(total, each.name, getattr(total, each.name) + getattr(part, each.name))
        return total

    def add_batch(self, batch: Batch) -> None:
        self.half_written += batch.half_written
        self.skips += batch.skipped
        self.claimed += batch.claimed

    def add_stored(
        self, writer: LogWriter, sources: Collection[str] | None, run_ids: Iterable[str]
    ) -> None:
        """Takes what the writer did, and what the store now says of these files and runs."""
        self.new += writer.new
        self.already_there += writer.already_there
        self.superseded += writer.superseded
        self.updated += writer.updated
        execute = writer.connection.execute
        by_source = execute(
            "select source, count(*), min_by((line, reason), coalesce(line, 0), ?) "
            "from _rejects group by source order by source",
            [MESSAGES_A_KIND],
        )
        for source, count, first in by_source.fetchall():
            if sources is None or source in sources:
                self.rejected += count
                self.first_rejects += [(source, Reject(*each)) for each in first]
        ours = list(run_ids)
        self.runs += len(ours)
        execute(
            "create or replace temp table _ours as "
            """select unnest(from_json(?, '["varchar"]')) as run_id""",
            [as_text_list(ours)],
        )
        self.underived += execute(
            "select run_id, reason from _cached_underived_runs semi join _ours using (run_id)"
        ).fetchall()
        faults = execute(
            "select distinct detector, problem from _cached_detector_faults "
            "semi join _ours using (run_id) order by all"
        )
        self.notices += [
            f"The saved detector {name} {problem}. Mend it, or: tracekit detect --remove {name}"
            for name, problem in faults.fetchall()
        ]
        if writer.redactor:
            self.redacted += writer.redactor.count
        self.warned += [Warned(*row) for row in execute(queries.text("load/warnings")).fetchall()]

    @property
    def skipped(self) -> list[Skip]:
        """Files that may be traces come first, since they matter most."""
        claimed = set(self.claimed)
        left = (each for each in self.skips if not (each.whole and each.source in claimed))
        return sorted(
            left, key=lambda each: ("no known" not in each.reason, "JSON" not in each.reason)
        )

    def result(self) -> IngestResult:
        skipped = self.skipped
        refused = [each for each in skipped if each.refused]
        kinds = {
            "rejects": [
                f"{shown(source)}:{reject.line}: the line {reject.reason}."
                if reject.line
                else f"{shown(source)} {reject.reason}."
                for source, reject in sorted(self.first_rejects, key=_place)
            ][:MESSAGES_A_KIND]
            + [f"{shown(each.source)} {each.reason}. {unknown_format_help()}" for each in refused],
            "underived_runs": [
                f"The run {run_id} {reason}. It stays in the log, and is in no figure. "
                "To try again: tracekit rebuild --memory-limit SIZE"
                for run_id, reason in sorted(self.underived)
            ],
            "": [
                f"{shown(source)}:{line}: the last line is half-written. "
                "It is picked up by the next ingest once it is whole."
                for source, line in sorted(self.half_written)
            ][:MESSAGES_A_KIND]
            + [
                f"The grade for {shown(name)} matches no run. It applies when that run arrives."
                for name in self.unmatched[:MESSAGES_A_KIND]
            ]
            + list(dict.fromkeys(self.notices))
            + self._replacements(),
            "warnings": [
                f"Warning for the run {each.run_id}"
                + (f" and {each.runs - 1:,} more" if each.runs > 1 else "")
                + f": {each.detail}"
                for each in self._warnings()
            ],
            "skipped_files": [
                f"{'Skipped: ' * each.whole}{shown(each.source)} {each.reason}."
                for each in skipped
                if not (each.refused or each.quiet)
            ],
        }
        return IngestResult(
            new=self.new,
            already_there=self.already_there,
            skipped=len({each.source for each in skipped if each.whole}),
            rejected=self.rejected + len(refused),
            grades=self.grades,
            unmatched_grades=len(self.unmatched),
            messages=tuple(text for view, texts in kinds.items() for text in _first(texts, view)),
            superseded=self.superseded + self.updated,
            underived=len(self.underived),
            redacted=self.redacted,
            runs=self.runs,
        )

    def _warnings(self) -> list[Warned]:
        """Kinds take turns, so that the first few show every kind."""
        merged: defaultdict[str, dict[str, Warned]] = defaultdict(dict)
        for each in sorted(self.warned):
            first = merged[each.kind].setdefault(each.subject, each._replace(runs=0))
            earlier = min(first, each, key=attrgetter("run_id"))
            merged[each.kind][each.subject] = earlier._replace(runs=first.runs + each.runs)
        by_kind = (sorted(own.values(), key=lambda each: -each.runs) for own in merged.values())
        return [each for turn in zip_longest(*by_kind) for each in turn if each]

    def _replacements(self) -> list[str]:
        return [
            f"{words}: {count:,}. Their ids, labels and grades are kept."
            for words, count in (
                ("Runs superseded, because a newer reader has read them again", self.superseded),
                ("Runs updated, because their logs have changed", self.updated),
            )
            if count
        ]


def unknown_format_help() -> str:
    return (
        f"The known formats are {registry.format_names()}. "
        "Pass a grades file with --grades, and a task spec with --tasks."
    )


def shown(source: str) -> str:
    return source_name(source).removeprefix(f"{Path.cwd()}{os.sep}")


def _place(reject: tuple[str, Reject]) -> tuple[str, int, str]:
    return reject[0], reject[1].line or 0, reject[1].reason


def _first(texts: list[str], view: str) -> list[str]:
    if not view or len(texts) <= MESSAGES_A_KIND + 1:
        return texts
    rest = f'… and {len(texts) - MESSAGES_A_KIND:,} more: tracekit sql "from {view}"'
    return [*texts[:MESSAGES_A_KIND], rest]
