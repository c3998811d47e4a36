"""An Inspect sample's scores as grades, and which of them is the verdict."""

import math
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from tracekit.formats import Run
from tracekit.formats.fields import Record, objects, section, word

_LETTERS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_MEANS = ("accuracy", "mean")


class _Score(NamedTuple):
    scorer: str
    # A scorer may give several values, each under a key.
    key: str | None
    value: Any
    stated: Record

    @property
    def name(self) -> str:
        return self.scorer if self.key is None else f"{self.scorer}.{self.key}"


class Scoring:
    def __init__(self, header: Record, chosen: str | None, samples: Iterator[Record]) -> None:
        """`samples` are all the log's. They are read only if a value could be a rating."""
        self._samples = samples
        results = header.get("results") or {}
        summaries = results.get("scores") or []
        self._chosen = chosen
        self._only_scorer = (results.get("scorer") or {}).get("name", "score")
        first = (
            {"scorer": summaries[0].get("scorer"), "score": summaries[0]["name"]}
            if summaries
            else {}
        )
        self._headline = (
            results.get("headline") or first or header["eval"].get("headline_metric") or {}
        )
        # On a scale such as 1 to 5, a 1 is no pass. A mean beyond 0 to 1 gives such a scale away.
        self._rated_by_mean = {
            (summary.get("scorer"), summary["name"])
            for summary in summaries
            for name, metric in (summary.get("metrics") or {}).items()
            if name in _MEANS and (mean := _number(metric.get("value"))) and not 0 <= mean <= 1
        }

    def grade(self, sample: Record, run: Run) -> None:
        scores = list(self._scores(sample))
        deciding = self._deciding(scores)
        if scores and self._chosen and deciding is None:
            names = ", ".join(score.name for score in scores)
            run.unread(f"the scorer {self._chosen}, since the sample has only {names}")
        scored_at = _scored_at(sample)
        for score in scores:
            number = _number(score.value)
            # NaN, or null, is how a scorer says that it gave no score.
            if number is None and not isinstance(score.value, float | None):
                run.unread(f"the value of the scorer {score.name}, which is no number")
            passed = None if number is None or self._is_rating(score) else number == 1
            # A sample that an error ended did not have its chance, unless it passed all the same.
            stands = not sample.get("invalidation") and bool(passed or not sample.get("error"))
            run.grade(
                passed,
                score=number,
                scorer=score.name,
                answer=score.stated.get("answer"),
                reason=score.stated.get("explanation") or score.stated.get("reason"),
                decides=score is deciding and stands,
                at=scored_at,
            )

    def _is_rating(self, score: _Score) -> bool:
        if (score.scorer, score.key or score.scorer) in self._rated_by_mean:
            return True
        is_word = str(score.value) in _LETTERS or str(score.value).lower() in _WORDS
        return not is_word and score.name in self._rated_by_value

    @cached_property
    def _rated_by_value(self) -> set[str]:
        """A log may have no mean, and a low mean proves nothing."""
        names: set[str] = set()
        for sample in self._samples:
            # A damaged sample is reported when its turn comes.
            with suppress(AttributeError):
                scores = self._scores(sample)
                names.update(each.name for each in scores if (_number(each.value) or 0) > 1)
        return names

    def _scores(self, sample: Record) -> Iterator[_Score]:
        # The first logs had one score a sample.
        only = {self._only_scorer: sample["score"]} if sample.get("score") else {}
        for scorer, stated in (sample.get("scores") or only).items():
            value = stated.get("value")
            for key, each in value.items() if isinstance(value, dict) else [(None, value)]:
                yield _Score(scorer, key, each, stated)

    def _deciding(self, scores: list[_Score]) -> _Score | None:
        if self._chosen:
            named = (each for each in scores if self._chosen in (each.name, each.scorer, each.key))
            return next(named, None)
        scorer, key = self._headline.get("scorer"), self._headline.get("score")
        own = [each for each in scores if scorer in (None, each.scorer)]
        return next((each for each in own if key in (each.key, each.name)), own[0] if own else None)


def _scored_at(sample: Record) -> str | None:
    """Scoring a sample again, editing a score and invalidating it each leave their time."""
    events = objects(sample.get("events"))
    marks = [event for event in events if event.get("event") in ("score", "score_edit")]
    for score in objects(list(section(sample, "scores").values())):
        marks += [section(edit, "provenance") for edit in objects(score.get("history"))]
    marks.append(section(sample, "invalidation"))
    return max(
        filter(None, (word(mark, "timestamp") for mark in marks)), key=_instant, default=None
    )


def _instant(time: str) -> float:
    with suppress(ValueError):
        return datetime.fromisoformat(time).timestamp()
    return 0


def _number(value: Any) -> float | None:
    """As Inspect's own metrics read a value."""
    if isinstance(value, str):
        value = _LETTERS.get(value, _WORDS.get(value.lower(), value))
    with suppress(TypeError, ValueError, OverflowError):
        if math.isfinite(number := float(value)):
            return number
    return None
