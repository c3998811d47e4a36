"""The part of the run builder that records one run: its agents, its grades and its ending."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal

from tracekit.formats._builder.agent import Agent
from tracekit.formats._builder.aside import Aside
from tracekit.formats._builder.entries import Entry, numbered, present, stated
from tracekit.formats._builder.parts import Check, ExpectedAction, Time, Usage
from tracekit.formats._builder.times import instant
from tracekit.formats._builder.usage import usage_fields
from tracekit.formats.fields import Record

_OUTPUT_KEPT = 20_000
# queries/structure/warnings/_unread_parts.sql knows these words.
_NO_TRANSCRIPT = "the agent's steps, which are in no log of a known format"


class Run:
    """One sample in one trial, or one conversation. Its attributes can be set until it ends."""

    def __init__(self, claim: Callable[[str, bool, str], bool]) -> None:
        self.task: str | int | None = None
        self.trial: int | None = None
        self.architecture: str | None = None
        self.model: str | None = None
        self.dataset: str | None = None
        self.prompt: str | None = None
        self.framework: str | None = None
        self.labels: dict[str, Any] = {}
        self.record: dict[str, Any] = {}
        """Whatever else of the source is worth keeping. It stays in the `run_start` event."""
        self.started_at: Time = None
        self.ended_at: Time = None
        self.forked_at: str | None = None
        """For a log that starts with a copy of another: when it was made, as ISO 8601 in UTC."""
        self._claim = claim
        self._discarded = False
        self._claims: dict[str, None] = {}
        self._start = Entry("run_start", None, {})
        self._entries = [self._start]
        self._agents: list[Agent] = []
        self._closing: list[Entry] = []
        self._ending: Record = {}
        self._unread: dict[str, Record] = {}

    def agent(
        self,
        name: str | None = "assistant",
        *,
        model: str | None = None,
        provider: str | None = None,
        prompt: str | None = None,
        tools: Sequence[str] | None = None,
        at: Time = None,
    ) -> Agent:
        """A top-level agent. Its `prompt` is the first thing that a user says, unless given."""
        start = {"name": name, "prompt": prompt, "model": model or self.model}
        start_entry = Entry("agent_start", self._start, start | {"provider": provider}, at)
        start_entry.payload["tools"] = tools
        return Agent(self, start_entry, self._entries)

    def aside(
        self,
        party: Literal["judge", "user"],
        name: str | None = None,
        *,
        model: str | None = None,
        provider: str | None = None,
    ) -> Aside:
        def add(event_type: str, payload: Record, at: Time) -> None:
            self._entries.append(Entry(event_type, self._start, payload, at))

        return Aside(
            add, {"party": party, "name": name, "model": model, "provider": provider}, self.unread
        )

    def grade(
        self,
        passed: bool | None,
        *,
        score: float | None = None,
        reason: str | None = None,
        scorer: str | None = None,
        answer: str | None = None,
        checks: Iterable[Check] = (),
        decides: bool = True,
        failure_class: str | None = None,
        at: Time = None,
        output: str | None = None,
    ) -> None:
        """One scorer's result. The last one that `decides` is the run's verdict.

        `at` is when it was given, which tells a rescored log from an older copy.
        `output` is what a grader that runs tests printed. Its end is kept.
        """
        if passed is not None and passed not in (True, False):
            raise TypeError(f"`passed` is {passed!r}, and must be True, False or None")
        passed = None if passed is None else bool(passed)
        self._close_with(
            "grade",
            passed=passed,
            score=score,
            reason=reason,
            scorer=scorer,
            answer=answer,
            checks=list(map(stated, checks)) or None,
            decides=None if decides else False,
            failure_class=failure_class,
            output=output[-_OUTPUT_KEPT:] if output else None,
        )
        with suppress(ValueError):
            self._closing[-1].at = instant(at)

    def reference(
        self,
        *,
        actions: Iterable[ExpectedAction] | None = None,
        outputs: Sequence[str] | None = None,
        target: Sequence[str] | str | None = None,
        target_tests: Sequence[str] | None = None,
        existing_tests: Sequence[str] | None = None,
        changing_tools: Sequence[str] | None = None,
        lookup_tools: Sequence[str] | None = None,
        basis: Sequence[str] | None = None,
    ) -> None:
        """What a right run does. No `actions` means unknown, and an empty list "change nothing".

        All `outputs` must be said, any one `target` is a right answer, and `basis` names the kinds
        of `Check` that the verdict depends on.
        """
        self._close_with(
            "reference",
            actions=None if actions is None else list(map(stated, actions)),
            outputs=outputs,
            target=[target] if isinstance(target, str) else target,
            target_tests=target_tests,
            existing_tests=existing_tests,
            changing_tools=changing_tools,
            lookup_tools=lookup_tools,
            basis=basis,
        )

    def totals(
        self,
        usage: Usage | None = None,
        *,
        llm_calls: int | None = None,
        partial: bool = False,
        includes_calls: bool = False,
    ) -> None:
        """What the source says that the agents used. It is checked against the calls' own sum.

        It stands in where calls state nothing. `partial` says that it covers other calls than
        those that were read, so that a difference means nothing. `includes_calls` adds that it
        covers all of those too, so that its cost is the run's.
        """
        self._close_with(
            "totals",
            llm_calls=llm_calls,
            partial=partial or None,
            includes_calls=includes_calls or None,
            **usage_fields(usage, self.unread, str(self.model)),
        )

    def cut_off(self, limit: str, message: str | None = None) -> None:
        """The run ended on a limit of its own, such as "steps", "tokens", "cost" or "context"."""
        self._ending = {"why": "limit", "limit": limit, "message": message}

    def fault(self, message: str) -> None:
        """The provider or the harness ended the run, so it never had its chance."""
        self._ending = {"why": "fault", "message": message}

    def unfinished(self, message: str | None = None) -> None:
        """The log ends before the run does."""
        self._ending = {"why": "unfinished", "message": message}

    def unread(self, part: str, *, actions: bool = False) -> None:
        """Names a part that was not understood. `actions` says that tool calls may be in it."""
        warning = self._unread.setdefault(part, {"subject": part, "times": 0, "actions": False})
        warning["times"] += 1
        warning["actions"] |= actions

    def log_is_missing(self) -> None:
        """For a result without a transcript: the run's calls are unknown, and not zero."""
        self.unread(_NO_TRANSCRIPT, actions=True)

    def claim(self, name: str, *, free: bool = True) -> bool:
        """For what logs copy from each other, by an id that is unique everywhere.

        It is true in the first run of this format that claims the name, also when that run is read
        again, and false in every other. Without `free`, it only keeps a name that the run holds.

        A run takes a name back from a fork with a later `forked_at`, and with it the model call
        that has the name as its `id`.
        """
        if granted := self._claim(name, free, self.forked_at or ""):
            self._claims[name] = None
        return granted

    def discard(self) -> None:
        """Nothing of this run is stored."""
        self._discarded = True

    @property
    def _has_ended(self) -> bool:
        return self._ending.get("why") != "unfinished"

    def _close_with(self, event_type: str, **payload: Any) -> None:
        self._closing.append(Entry(event_type, self._start, payload, role=event_type))

    def _finished(self) -> Iterator[Entry]:
        why = self._ending.get("why")
        for agent in reversed(self._agents):
            at = None if agent._is_worker else self.ended_at
            if why == "fault" and not agent._is_worker:
                agent.fail(self._ending["message"], at=at)
            elif why == "unfinished" and not agent._is_worker:
                agent._leave_open()
            else:
                agent.finish(at=at)
        first = self._agents[0]._start if self._agents else Entry("", None, {})
        if not self._agents and why in (None, "limit"):
            self._entries.append(Entry("run_finish", self._start, {}, self.ended_at))
        if self._ending:
            self._entries.append(
                Entry("ending", self._start, self._ending, self.ended_at, role="ending")
            )
        self._start.at = self.started_at or first.at
        can_grow = False
        for entry in numbered(self._entries):
            can_grow |= entry.source_id is not None
            # An event with such a time would be refused, and the run would lack a call.
            try:
                entry.at = instant(entry.at)
            except ValueError:
                entry.at = None
                self.unread("a timestamp that is no time")
        for warning in self._unread.values():
            self._close_with("warning", **warning)
        self._start.payload = {
            "architecture": self.architecture,
            "task": self.task,
            "trial": self.trial,
            "model": self.model,
            "framework": self.framework,
            "labels": present(self.labels | present({"dataset": self.dataset})),
            "record": self.record or None,
            "claims": list(self._claims) or None,
            "task_prompt": self.prompt or first.payload.get("prompt"),
        }
        # They point back at this run, which would wait for the garbage collector.
        self._agents.clear()
        return numbered(self._entries + self._closing, can_grow=can_grow)
