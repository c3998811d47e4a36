"""Fills a report file's room with runs' pages, the most useful first."""

import base64
import gzip
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

from tracekit._analysis.context import growth_by_run
from tracekit._analysis.diff import diff_of
from tracekit._analysis.run_ids import OF_RUNS, rows_by_run
from tracekit._analysis.search import all_texts
from tracekit._analysis.show import details
from tracekit._analysis.show.transcript import Transcript, as_answer, transcripts
from tracekit._rendering.html import comparison_page, run_page, tree_page
from tracekit._rendering.html.run_page import Frame
from tracekit._rendering.html.site import Site
from tracekit._sql import Connection

# A run that is too large gives way to the next, until this many have.
_MOST_MISFITS = 5
_PAYLOAD_CHARS = 6000
_PAYLOADS_A_RUN = 1000
_RUNS_AT_ONCE = 125
_EVENTS_AT_ONCE = 50_000
_OTHERS_A_RUN = 15
# Bounds the time spent on comparisons beyond each run's first.
_MOST_TURNS_COMPARED = 20_000
# Of one run, packed. The pages clip a long text, but a search reads all of it.
_MOST_SEARCHED_BYTES = 2_000_000
# The tags around a view.
_BYTES_A_VIEW = 50


def size(views: Mapping[str, str]) -> int:
    return sum(2 * len(link) + len(view.encode()) + _BYTES_A_VIEW for link, view in views.items())


class Embedding:
    def __init__(self, connection: Connection, site: Site, room: int) -> None:
        self._connection = connection
        self._site = site
        self._room = room
        self._packed: dict[str, str] = {}
        self._event_ids: dict[str, list[str]] = {}
        self.embedded: dict[str, Frame] = {}
        self.without_payloads = 0

    def add(self, run_ids: Sequence[str]) -> None:
        self._add_runs(run_ids)
        self._add_later_parts()
        self._add_comparisons(keep_free=self._room // 2)
        self._add_payloads()

    def in_reading_order(self) -> dict[str, str]:
        """The packed views. Their order in the file is the order in which "next" goes."""
        order = details.reading_order(self._connection, self._site.scope.asked.selection)
        links = (self._site.link("run", id=run_id) for run_id in order if run_id in self.embedded)
        return {link: self._packed[link] for link in links} | self._packed

    def _add_runs(self, run_ids: Sequence[str]) -> None:
        link, misfits = self._site.link, 0
        others = details.other_trials(self._connection, run_ids, _OTHERS_A_RUN)
        for batch in self._batches(run_ids):
            runs = transcripts(self._connection, batch)
            trees = details.trees(self._connection, batch)
            growth = growth_by_run(self._connection, batch)
            nearest = {run.explanation["nearest_run_id"] for run in runs.values()} - {None, *runs}
            texts = all_texts(self._connection, batch)
            known = runs | transcripts(self._connection, list(nearest))
            for run_id, run in runs.items():
                frame = Frame(
                    as_answer(self._connection, run), others[run_id], growth=growth[run_id]
                )
                views: dict[str, str] = {
                    link("run", id=run_id): run_page.render(self._site, frame),
                    link("run", id=run_id, view="tree"): tree_page.render(
                        self._site, frame, trees[run_id]
                    ),
                }
                if other := run.explanation["nearest_run_id"]:
                    views |= self._comparison(frame, known[other])
                if self._take(views):
                    self.embedded[run_id] = frame
                    searched = json.dumps(texts[run_id], ensure_ascii=False)
                    self._take({link("texts", id=run_id): searched}, _MOST_SEARCHED_BYTES)
                    self._event_ids[run_id] = tree_page.event_ids(trees[run_id])[:_PAYLOADS_A_RUN]
                elif (misfits := misfits + 1) == _MOST_MISFITS:
                    return

    def _add_later_parts(self) -> None:
        for run_id, frame in self.embedded.items():
            for part in range(2, len(run_page.parts(self._site, frame.run)) + 1):
                link = self._site.link("run", id=run_id, part=part)
                if not self._take({link: run_page.render(self._site, frame, part)}):
                    return

    def _add_comparisons(self, keep_free: int) -> None:
        """Runs take turns, so that each gets a choice before any gets a wide one."""
        choices = (
            [
                (frame, self.embedded[row["other_id"]].run)
                for row in frame.others
                if row["other_id"] in self.embedded
            ]
            for frame in self.embedded.values()
        )
        turns = 0
        for choice_round in zip_longest(*choices):
            for frame, other in filter(None, choice_round):
                if other.facts["run_id"] == frame.run.explanation["nearest_run_id"]:
                    continue
                turns += len(frame.run.turns) + len(other.turns)
                if turns > _MOST_TURNS_COMPARED or self._room < keep_free:
                    return
                self._take(self._comparison(frame, other))

    def _add_payloads(self) -> None:
        self.without_payloads = len(self.embedded)
        for batch in self._batches(list(self.embedded)):
            wanted = {run_id: self._event_ids[run_id] for run_id in batch}
            found = details.payloads(self._connection, wanted, _PAYLOAD_CHARS)
            taken = sum(
                self._take(
                    {
                        self._site.link("payload", id=run_id): json.dumps(
                            sorted(found[run_id].items())
                        )
                    }
                )
                for run_id in batch
            )
            self.without_payloads -= taken
            if len(batch) - taken >= _MOST_MISFITS:
                return

    def _comparison(self, frame: Frame, other: Transcript) -> dict[str, str]:
        link = self._site.link("compare", a=frame.run.facts["run_id"], b=other.facts["run_id"])
        found = diff_of(self._connection, frame.run, other)
        return {link: comparison_page.render(self._site, found, frame.others)}

    def _take(self, views: Mapping[str, str], most: float = math.inf) -> bool:
        """All of the views, packed, if there is room for them."""
        packed = {
            link: base64.b64encode(gzip.compress(view.encode(), 6, mtime=0)).decode()
            for link, view in views.items()
        }
        if fits := size(packed) <= min(self._room, most):
            self._room -= size(packed)
            self._packed |= packed
        return fits

    def _batches(self, run_ids: Sequence[str]) -> Iterator[list[str]]:
        """Bounds the events held in memory."""
        sizes = rows_by_run(self._connection, f"select run_id, events from runs {OF_RUNS}", run_ids)
        batch: list[str] = []
        events = 0
        for run_id in run_ids:
            batch.append(run_id)
            events += sizes[run_id][0]["events"]
            if len(batch) == _RUNS_AT_ONCE or events >= _EVENTS_AT_ONCE:
                yield batch
                batch, events = [], 0
        if batch:
            yield batch
