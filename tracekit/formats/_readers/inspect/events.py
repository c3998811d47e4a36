"""An Inspect sample's events as agents and their calls. Its spans say whose each event is."""

from dataclasses import dataclass, replace
from typing import Literal

from tracekit.formats import (
    Agent,
    History,
    Incident,
    Message,
    Run,
    ToolCall,
    ToolRequest,
    Usage,
    read_usage,
)
from tracekit.formats._readers.inspect.content import Content, parts_of
from tracekit.formats._readers.inspect.usage import usage_of_call
from tracekit.formats.fields import Record

Party = Literal["judge", "user"]

# By a call's origin or by its model's role.
_PARTIES: dict[str | None, Party] = {
    **dict.fromkeys(("scorer", "approval", "review", "sentinel", "grader", "judge"), "judge"),
    **dict.fromkeys(("environment", "user", "user_simulator", "simulated_user"), "user"),
}
# These hold no call and nothing said, or repeat what the sample states.
_PASSED_OVER = {
    "sample_init", "sample_limit", "state", "store", "sandbox", "score", "score_edit", "error",
    "logger", "info", "input", "approval", "review", "sentinel", "anchor", "branch",
    "checkpoint", "interrupt",
}  # fmt: skip


@dataclass
class _Span:
    """What holds for the events in a span. With no agent, they are the solver's own."""

    agent: Agent | None = None
    scorer: str | None = None
    call: ToolCall | None = None


def read_transcript(sample: Record, run: Run, spec: Record, *, answered: bool) -> None:
    _Transcript(sample, run, spec).read(answered)


class _Transcript:
    def __init__(self, sample: Record, run: Run, spec: Record) -> None:
        self._sample, self._run, self._spec = sample, run, spec
        self._content = Content(sample, run)
        self._history = History()
        self._spans: dict[str | None, _Span] = {}
        self._workers: dict[str, Agent] = {}
        # Tool spans whose event has not come yet, by the tool's name.
        self._tool_spans: dict[str, _Span] = {}
        self._solver: Agent | None = None
        self._top_level: list[Agent] = []
        # Asked for, and not yet seen to run. A bridged agent's tools have no events of their own.
        self._asked: dict[str | None, tuple[Agent, ToolRequest]] = {}
        self._aside: list[Usage] = []

    def read(self, answered: bool) -> None:
        self._walk(self._content.events, _Span())
        last = self._top_level[-1] if self._top_level else self._agent(_Span())
        stated = self._sample.get("messages") or []
        if self._content.events:
            self._tell(last, list(map(self._content.message, stated)))
        else:
            for each in stated:
                message = self._content.message(each)
                if message.role == "assistant" and each.get("source") == "input":
                    last.say("assistant", message.text)
                else:
                    last.conversation([message])
        for earlier in self._top_level[:-1]:
            earlier.finish()
        if answered:
            answer = self._content.text((self._sample.get("output") or {}).get("completion"))
            last.finish(answer, at=self._run.ended_at)
        self._state_totals()

    def _walk(self, events: list[Record], outer: _Span) -> None:
        # Before there were spans, `step` events marked where a scorer began and ended.
        unspanned = outer
        for event in events:
            span = self._spans.get(event.get("span_id"), unspanned)
            match kind := event.get("event"):
                case "model":
                    self._model(event, span)
                case "tool":
                    self._tool(event, span)
                case "span_begin":
                    self._begin(event, self._spans.get(event.get("parent_id"), unspanned))
                case "span_end":
                    if worker := self._workers.pop(event["id"], None):
                        worker.finish(at=event.get("timestamp"))
                case "step":
                    if event.get("type") == "scorer":
                        begins = event["action"] == "begin"
                        unspanned = replace(outer, scorer=event["name"]) if begins else outer
                case "compaction" if span.scorer is None:
                    compaction = Incident("compaction", event.get("type"))
                    self._agent(span).incident(compaction, at=event.get("timestamp"))
                case "subtask":
                    self._walk(event.get("events") or [], span)
                case _ if kind not in _PASSED_OVER:
                    self._run.unread(f"events of the type {kind}")

    def _begin(self, event: Record, parent: _Span) -> None:
        span = self._spans[event["id"]] = _Span(parent.agent, parent.scorer, parent.call)
        kind, name, at = event.get("type"), event.get("name", ""), event.get("timestamp")
        if kind in ("scorer", "scorers"):
            span.scorer = name
        elif kind == "tool":
            self._tool_spans[name] = span
        elif kind == "agent" and parent.scorer is None:
            if caller := parent.call or parent.agent:
                span.agent = self._workers[event["id"]] = caller.delegate(name, at=at)
            else:
                span.agent = self._start_top_level(name, at)
            span.call = None

    def _agent(self, span: _Span) -> Agent:
        if span.agent:
            return span.agent
        self._solver = self._solver or self._start_top_level("assistant", None)
        return self._solver

    def _start_top_level(self, name: str, at: str | None) -> Agent:
        self._top_level.append(self._run.agent(name, at=at))
        return self._top_level[-1]

    def _model(self, event: Record, span: _Span) -> None:
        output = event.get("output") or {}
        choice = (output.get("choices") or [{}])[0]
        reply = self._content.message(choice.get("message") or {})
        usage = usage_of_call(event, self._spec)
        model, at = event["model"], event.get("completed") or event.get("timestamp")
        if party := _party(event, span):
            aside = self._run.aside(party, span.scorer or event.get("role") or event.get("origin"))
            aside.model_call(reply.text, usage=usage, model=model, at=at)
            self._aside += [usage] if usage else []
            return
        agent = self._agent(span)
        self._tell(agent, self._content.sent(event))
        error = self._content.error(event)
        if event.get("pending") and not error:
            error = "The sample ended before the model answered."
        agent.model_call(
            reply.text,
            reasoning=reply.reasoning,
            tool_calls=reply.tool_calls,
            usage=usage,
            model=model,
            stop_reason=choice.get("stop_reason"),
            error=error,
            started_at=event.get("timestamp"),
            at=at,
        )
        if error:
            return
        self._history.replied(agent, reply.text, asks=bool(reply.tool_calls))
        ids = event.get("agent_tool_call_ids") or [request.id for request in reply.tool_calls]
        self._asked |= {id: (agent, each) for id, each in zip(ids, reply.tool_calls, strict=False)}
        for used in map(self._content.resolved, parts_of(choice.get("message") or {}, "tool_use")):
            # The provider ran this one itself.
            call = agent.tool_call(used["name"], used.get("arguments"), id=used["id"], at=at)
            error = used.get("error")
            call.result(error or used.get("result"), failed=bool(error), at=at)

    def _tell(self, agent: Agent, sent: list[Message]) -> None:
        for message in self._history.new(agent, sent):
            if message.role != "tool":
                agent.say(message.role, message.text)
            elif asked := self._asked.pop(message.call_id, None):
                caller, request = asked
                call = caller.tool_call(request.name, request.arguments, id=request.id)
                call.result(message.text, failed=message.failed)

    def _tool(self, event: Record, span: _Span) -> None:
        name, arguments = event["function"], self._content.resolved(event.get("arguments"))
        if event.get("agent") and not arguments:
            # A hand-off passes the whole conversation, so {} is no empty instruction.
            arguments = None
        error = self._content.error(event)
        result, failed = error or self._content.result(event), bool(error or event.get("failed"))
        own_span = self._tool_spans.pop(name, None) or replace(span)
        if party := _party(event, span):
            self._run.aside(party).tool_call(name, arguments, result, failed=failed)
        else:
            self._asked.pop(event.get("id"), None)
            own_span.call = self._agent(span).tool_call(
                name, arguments, id=event.get("id"), at=event.get("timestamp")
            )
            if not event.get("pending"):
                own_span.call.result(result, failed=failed, at=event.get("completed"))
        # Before there were spans, a tool's event held the events inside it.
        if inner := event.get("events"):
            if event.get("agent") and own_span.call:
                own_span = _Span(own_span.call.delegate(event["agent"]))
            self._walk(inner, own_span)

    def _state_totals(self) -> None:
        """The sample's own totals take in its graders, whose part only the events can tell."""
        stated = [read_usage(each) for each in (self._sample.get("model_usage") or {}).values()]
        scores = (self._sample.get("scores") or {}).values()
        if not self._content.events and any("grading" in (s.get("metadata") or {}) for s in scores):
            return
        sent = sum(u.input or 0 for u in stated if u) - sum(u.input or 0 for u in self._aside)
        made = sum(u.output or 0 for u in stated if u) - sum(u.output or 0 for u in self._aside)
        if sent > 0 and made >= 0:
            self._run.totals(Usage(sent, made), partial=bool(self._sample.get("error_retries")))


def _party(event: Record, span: _Span) -> Party | None:
    if span.scorer is not None:
        return "judge"
    return _PARTIES.get(event.get("origin")) or _PARTIES.get(event.get("role"))
