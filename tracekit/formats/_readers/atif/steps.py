"""An ATIF trajectory's steps, with its continuations and sub-agents, as the agents of one run."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from tracekit.formats import (
    Agent,
    Log,
    Message,
    Run,
    ToolCall,
    ToolRequest,
    Usage,
    normalise,
    read_usage,
)
from tracekit.formats._readers.atif.links import is_atif, linked, place_of, results_of
from tracekit.formats.documents import LOST_STEPS, documents, text_of
from tracekit.formats.fields import Record, amount, objects, section, word

_MOST_CALLS_A_STEP = 1000


class Trajectories:
    def __init__(self, run: Run) -> None:
        self.files: set[Path] = set()
        self.is_whole = True
        # The last file's, which may or may not cover the other files and the sub-agents.
        self.final_metrics: Record = {}
        self.parts = 0
        self._run = run
        self._embedded: dict[str | None, Record] = {}
        self._said: set[str] = set()

    def read(self, log: Log, document: Record, whole: bool) -> None:
        self.files.add(place_of(log))
        self._note(whole)
        agent = self._run.agent(name_of(document), model=model_of(document), tools=_tools(document))
        self.final_metrics = self._follow(agent, log, document)

    def _note(self, whole: bool) -> None:
        if not whole:
            self.is_whole = False
            self._run.unread(LOST_STEPS, actions=True)

    def _follow(self, agent: Agent, log: Log, document: Record) -> Record:
        """Reads a trajectory and all that continue it, and returns the last one's totals."""
        while True:
            self._steps(agent, log, document)
            path = word(document, "continued_trajectory_ref")
            if not (path and (opened := self._open(log, {"trajectory_path": path}))):
                return section(document, "final_metrics")
            log, document = opened

    def _open(self, log: Log, reference: Record) -> tuple[Log, Record] | None:
        self.parts += 1
        if embedded := self._embedded.pop(word(reference, "trajectory_id"), None):
            return log, embedded
        file = linked(log, reference)
        if file and place_of(file) in self.files:
            return None
        if file and is_atif(file.first):
            self.files.add(place_of(file))
            for document, whole in documents(file, "steps"):
                self._note(whole)
                return file, document
        name = word(reference, "trajectory_path", "trajectory_id", "session_id")
        self._run.unread(f"the missing trajectory {name}", actions=True)
        return None

    def _steps(self, agent: Agent, log: Log, document: Record) -> None:
        outer = self._embedded
        self._embedded = {
            word(each, "trajectory_id") or str(place): each
            for place, each in enumerate(objects(document.get("subagent_trajectories")))
        }
        steps = self._own_steps(document)
        has_tool_calls = any(step.get("tool_calls") for step in steps)
        # Harbor puts a Claude Code sub-agent's steps among its caller's.
        inline: dict[str | None, Agent] = {}
        for step in steps:
            speaker, extra = agent, section(step, "extra")
            if extra.get("is_sidechain"):
                key = word(extra, "agent_id")
                speaker = inline[key] = inline.get(key) or agent.delegate("sub-agent")
            calls = self._step(speaker, step)
            self._observation(speaker, log, step, calls)
            has_output = any(each.get("content") for each in results_of(step))
            if step.get("source") == "agent" and has_output and not has_tool_calls:
                self._run.unread("commands that are only in a reply's text", actions=True)
        for name in list(self._embedded):
            self._delegate(agent, log, {"trajectory_id": name})
        self._embedded = outer

    def _own_steps(self, document: Record) -> list[Record]:
        steps = objects(document.get("steps"))
        if len(steps) < len(document.get("steps") or ()):
            self._run.unread("a step that is no object", actions=True)
        start = 0
        if str(document.get("schema_version")) in [f"ATIF-v1.{minor}" for minor in range(5)]:
            # These versions do not mark copied steps, but leave out their metrics.
            for place, step in enumerate(steps, 1):
                if step.get("source") == "agent":
                    if step.get("metrics") or str(step.get("message")) not in self._said:
                        break
                    start = place
        return [step for step in steps[start:] if not step.get("is_copied_context")]

    def _step(self, agent: Agent, step: Record) -> dict[str, ToolCall]:
        source, at = step.get("source"), step.get("timestamp")
        text = text_of({"content": step.get("message")}, self._run)
        if source in ("system", "user"):
            agent.say(source, text, at=at)
            return {}
        if source != "agent":
            self._run.unread(f"a step whose source is {source}", actions=True)
            return {}
        if step.get("metrics"):
            self._said.add(str(step.get("message")))
        requests = [
            ToolRequest(
                word(each, "function_name"), each.get("arguments"), word(each, "tool_call_id")
            )
            for each in objects(step.get("tool_calls"))
        ]
        usage, model = usage_of(section(step, "metrics")), word(step, "model_name")
        count = amount(step.get("llm_call_count"))
        count = 1 if count is None else min(int(count), _MOST_CALLS_A_STEP)
        for _ in range(count - 1):
            # The step has one sum for all its calls, which the last one carries.
            agent.model_call(usage=usage and _nothing_more(usage), model=model, at=at)
        if count:
            reasoning = word(step, "reasoning_content")
            agent.model_call(
                text, reasoning=reasoning, tool_calls=requests, usage=usage, model=model, at=at
            )
        calls: dict[str, ToolCall] = {}
        for place, each in enumerate(requests):
            key = each.id if each.id and each.id not in calls else f"#{place}"
            calls[key] = agent.tool_call(each.name, each.arguments, id=each.id, at=at)
        return calls

    def _observation(
        self, agent: Agent, log: Log, step: Record, calls: dict[str, ToolCall]
    ) -> None:
        results = results_of(step)
        # Results that name no call answer the last ones, as one screen follows several commands.
        named = {word(result, "source_call_id") for result in results}
        unnamed = [key for key in calls if key not in named]
        spare = sum(word(result, "source_call_id") not in calls for result in results)
        unnamed = unnamed[max(len(unnamed) - spare, 0) :]
        answered: dict[str, list[Record]] = {}
        for result in results:
            key = word(result, "source_call_id") or ""
            if unnamed and (key not in calls or key in answered):
                key = unnamed.pop(0)
            answered.setdefault(key if key in calls else "", []).append(result)
        for key, own in answered.items():
            call = calls.get(key)
            for result in own:
                for reference in objects(result.get("subagent_trajectory_ref")):
                    self._delegate(call or agent, log, reference)
            texts = [text for each in own if (text := text_of(each, self._run)) is not None]
            text = "\n".join(texts) if texts else None
            if call:
                call.result(text, failed=_failed(step, own[0], text), at=step.get("timestamp"))
            elif text:
                agent.say("user", text, at=step.get("timestamp"))

    def _delegate(self, caller: Agent | ToolCall, log: Log, reference: Record) -> None:
        if opened := self._open(log, reference):
            log, document = opened
            model = model_of(document) or self._run.model
            worker = caller.delegate(name_of(document), model=model, tools=_tools(document))
            self._follow(worker, log, document)


def name_of(document: Record) -> str:
    return word(section(document, "agent"), "name") or "agent"


def model_of(document: Record) -> str | None:
    named = [section(document, "agent"), *objects(document.get("steps"))]
    return next(filter(None, (word(each, "model_name") for each in named)), None)


def usage_of(metrics: Record, prefix: str = "") -> Usage | None:
    """ATIF's own counts. A producer may add its provider's details under `extra`."""
    counts: dict[str, Any] = {
        field: _figure(metrics.get(prefix + key))
        for field, key in (
            ("input", "prompt_tokens"),
            ("output", "completion_tokens"),
            ("cached_input", "cached_tokens"),
            ("cost_usd", "cost_usd"),
        )
    }
    if all(count is None for count in counts.values()):
        return None
    extra = {key.removeprefix(prefix): value for key, value in section(metrics, "extra").items()}
    details = read_usage(extra | {"prompt_tokens": 0, "total_tokens": None}) or Usage()
    if counts["cached_input"] is None:
        counts["cached_input"] = details.cached_input
    return replace(details, **counts)


def _figure(value: Any) -> Any:
    """A text that is no number is passed on, so that the builder names it."""
    return value or None if isinstance(value, str) and amount(value) is None else amount(value)


def _nothing_more(usage: Usage) -> Usage:
    known = ("input", "output", "cached_input", "cache_write", "reasoning", "cost_usd")
    zeros: dict[str, Any] = {name: 0 for name in known if getattr(usage, name) is not None}
    return Usage(**zeros)


def _failed(step: Record, result: Record, text: str | None) -> bool:
    """ATIF has no flag for it, so producers put one under `extra`."""
    extras = [section(result, "extra"), section(step, "extra")]
    extras.append(section(extras[0], "tool_result_metadata"))
    flags = [each.get(key) for each in extras for key in ("is_error", "tool_result_is_error")]
    if stated := [flag for flag in flags if isinstance(flag, bool)]:
        return stated[0]
    return next(normalise([{"role": "tool", "content": text}]), Message("tool")).failed


def _tools(document: Record) -> list[str] | None:
    definitions = objects(section(document, "agent").get("tool_definitions"))
    names = (word(section(each, "function") or each, "name") for each in definitions)
    return list(filter(None, names)) or None
