"""Lets one format's reader fill in a run that another's has begun."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from tracekit.formats._builder.builder import RunBuilder
from tracekit.formats._builder.claims import Claims
from tracekit.formats._builder.run import Run
from tracekit.formats._io.log import Log

# What the harness knows better than the agent.
_KEPT = ("task", "trial", "architecture", "dataset", "framework", "started_at", "ended_at")


class EmbeddedBuilder(RunBuilder):
    """Every run that the reader opens is the harness's run."""

    def __init__(self, log: Log, run: Run) -> None:
        super().__init__(log, "embedded", 1, None, Claims)
        self._run = run

    @contextmanager
    def run(self, *_: Any, **stated: Any) -> Iterator[Run]:
        run = self._run
        kept = {name: getattr(run, name) for name in (*_KEPT, "_ending", "_discarded", "_claim")}
        model, labels, closing = run.model, run.labels, list(run._closing)
        run.prompt, run.labels = run.prompt or stated.get("prompt"), {}
        # No other run can have a copy of a trial's steps.
        run._claim = lambda *_: True
        try:
            with self._log.guard():
                yield run
        finally:
            vars(run).update(kept)
            run.model = model or run.model or stated.get("model")
            run.record.setdefault("cwd", run.labels.get("project"))
            run.labels = labels
            own = run._closing[len(closing) :]
            run._closing = closing + [each for each in own if each.event_type != "grade"]

    def events(self, events: Iterable[Any]) -> None:
        """Events with ids of their own are a trace of their own."""

    def events_as_written(self) -> None:
        pass
