"""The part of the run builder that records what one agent said and did."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, Protocol

from tracekit.formats._builder.entries import Entry, present, stated
from tracekit.formats._builder.parts import Incident, Message, Time, ToolRequest, Usage
from tracekit.formats._builder.usage import usage_fields
from tracekit.formats._messages import normalise
from tracekit.formats._messages.history import is_same_call
from tracekit.formats.fields import Record

MISSING_LOG = "the missing log of a sub-agent"
# How many open calls a result with an unknown id is compared with.
_CALLS_SEARCHED = 256


class _Run(Protocol):
    _start: Entry
    _entries: list[Entry]
    _agents: "list[Agent]"

    def unread(self, part: str, *, actions: bool = ...) -> None: ...


class Agent:
    """Get one from `Run.agent`, `delegate` or `hand_off`. It finishes by itself with its run."""

    def __init__(self, run: _Run, start: Entry, entries: list[Entry]) -> None:
        self._run = run
        self._start = start
        self._entries = entries
        self._unsent: list[Record] = []
        self._open_calls: list[ToolCall] = []
        self._call_ids: set[str] = set()
        self._answer: str | None = None
        self._last_at = start.at
        self._ended = False
        entries.append(start)
        run._agents.append(self)

    def say(
        self,
        role: Literal["system", "user", "assistant"],
        text: str | None,
        *,
        speaker: str | None = None,
        at: Time = None,
    ) -> None:
        """Something that the agent is told. Its own replies are `model_call`s."""
        self._unsent.append(present({"role": role, "content": text, "name": speaker}))
        self._saw(at)
        prompt = "instruction" if self._is_worker else "prompt"
        if role == "user" and self._start.payload.get(prompt) is None:
            self._start.payload[prompt] = text

    def model_call(
        self,
        text: str | None = None,
        *,
        reasoning: str | None = None,
        tool_calls: Sequence[ToolRequest] = (),
        usage: Usage | None = None,
        model: str | None = None,
        provider: str | None = None,
        stop_reason: str | None = None,
        error: str | None = None,
        started_at: Time = None,
        at: Time = None,
        id: str | None = None,
    ) -> None:
        """One request and its reply or `error`. `tool_calls` are asked for here, not yet run.

        `id` tells the call from all others of its run, in whichever file it is read.
        """
        for place, other in enumerate(usage._other_calls if isinstance(usage, Usage) else ()):
            other_id = id and f"{id}.{place}"
            self.model_call(model=other[0], usage=other[1], provider=provider, at=at, id=other_id)
        request = {
            "messages": self._unsent,
            "messages_are": "new",
            "model": model or self._start.payload.get("model"),
            "provider": provider or self._start.payload.get("provider"),
        }
        self._unsent = []
        call = self._add("llm_call", request, started_at or at)
        call.source_id = id
        self._saw(at)
        # With one time alone, how long the call took is unknown.
        at = started_at and at
        if error is not None:
            self._add("error", {"message": error}, at, call)
            return
        self._answer = text or self._answer
        reply = {
            "text": text,
            "reasoning": reasoning,
            "tool_calls": list(map(stated, tool_calls)),
            "stop_reason": stop_reason,
        }
        served_by = f"{request['model']} {request['provider']}"
        self._add(
            "llm_response", reply | usage_fields(usage, self._run.unread, served_by), at, call
        )

    def reply(self, message: Message, *, started_at: Time = None, id: str | None = None) -> None:
        """An assistant's `Message` as a model call. Its tools are asked for, and not yet run."""
        for part in message.unread:
            self._run.unread(part, actions=True)
        self.model_call(
            message.text,
            reasoning=message.reasoning,
            tool_calls=message.tool_calls,
            usage=message.usage,
            model=message.model,
            provider=message.provider,
            stop_reason=message.stop_reason,
            error=message.error,
            started_at=started_at,
            at=message.at,
            id=id,
        )

    def tool_call(
        self, name: str | None, arguments: Any = None, *, id: str | None = None, at: Time = None
    ) -> "ToolCall":
        """A tool that was run. Give what it returned to the call's `result`."""
        payload = {"tool_name": name, "tool_call_id": id, "arguments": arguments}
        call = ToolCall(self, self._add("tool_call", payload, at))
        self._open_calls.append(call)
        self._call_ids.add(str(id))
        return call

    def open_call(self, id: str | None = None, name: str | None = None) -> "ToolCall | None":
        """The call that a result with this id, or else this tool's name, would answer."""
        if id is not None and str(id) not in self._call_ids:
            recent = self._open_calls[-_CALLS_SEARCHED:]
            fitting = [call for call in recent if is_same_call(str(id), str(call._ids[0] or ""))]
            return fitting[0] if len(fitting) == 1 else None
        for call in reversed(self._open_calls):
            if id in call._ids if id is not None else name in (None, call.name):
                return call
        return None

    def conversation(self, messages: Iterable[Any]) -> None:
        """Messages in any provider's shape, or `Message`s. Each tool asked for counts as run."""
        for message in normalise(messages):
            if message.role == "assistant":
                self._reply_and_run_tools(message)
                continue
            for part in message.unread:
                self._run.unread(part)
            if message.role == "tool":
                self._result(message)
            elif message.text or not message.incident:
                self.say(message.role, message.text, speaker=message.name, at=message.at)
            if message.incident and message.role != "tool":
                self.incident(message.incident, at=message.at)

    def incident(self, incident: Incident, *, at: Time = None) -> None:
        self._add("incident", stated(incident), at)

    def delegate(self, name: str | None, **details: Any) -> "Agent":
        """A sub-agent that no tool call started. It takes what `ToolCall.delegate` takes."""
        return self._worker(self._start, self._entries[-1], name, **details)

    def hand_off(
        self, to: str, message: str | None = None, *, at: Time = None, **details: Any
    ) -> "Agent":
        """Finishes this agent, and starts the peer that takes over."""
        self.finish(at=at)
        passed = {"from_agent": self._name, "to_agent": to, "handoff_message": message}
        handoff = self._add("peer_handoff", passed, at, self._start.parent)
        return Agent(
            self._run, Entry("agent_start", handoff, {"name": to} | details, at), self._entries
        )

    def finish(self, output: str | None = None, *, at: Time = None) -> None:
        """Needed only where the agent's answer is not its last reply."""
        output = self._answer if output is None else output
        if self._is_worker:
            self._end("worker_finish", {"worker": self._name, "result": output}, at)
        else:
            self._end("agent_finish", {"final_output": output}, at)

    def fail(self, error: str, *, at: Time = None) -> None:
        self._end("error", {"message": error}, at)

    def log_is_missing(self) -> None:
        """Warns that this sub-agent's steps are unknown, unless another reading has them."""
        self._run.unread(MISSING_LOG, actions=True)

    @property
    def _is_worker(self) -> bool:
        return self._start.event_type == "worker_start"

    @property
    def _name(self) -> Any:
        return self._start.payload.get("worker" if self._is_worker else "name")

    def _reply_and_run_tools(self, message: Message) -> None:
        self.reply(message)
        earlier = len(self._open_calls)
        for request in message.tool_calls:
            call = self.tool_call(request.name, request.arguments, id=request.id, at=message.at)
            call._ids = (request.id, request.other_id)
            self._call_ids.add(str(request.other_id))
        # Calls of one turn that share an id are answered in order, and the search runs backwards.
        self._open_calls[earlier:] = reversed(self._open_calls[earlier:])

    def _result(self, message: Message) -> None:
        value = message.text if message.result is None else message.result
        if call := self.open_call(message.call_id, message.name):
            declined = message.incident is not None
            call.result(value, failed=message.failed, declined=declined, at=message.at)
        else:
            stray = {"tool_name": message.name, "tool_call_id": message.call_id, "result": value}
            self._add("tool_result", stray | {"error": message.failed}, message.at)

    def _worker(
        self,
        parent: Entry,
        after: Entry,
        name: str | None,
        *,
        prompt: str | None = None,
        model: str | None = None,
        provider: str | None = None,
        tools: Sequence[str] | None = None,
        at: Time = None,
        id: str | None = None,
    ) -> "Agent":
        start = {"worker": name, "instruction": prompt, "model": model, "provider": provider}
        after.inner.append([])
        entry = Entry("worker_start", parent, start | {"tools": tools}, at, source_id=id)
        return Agent(self._run, entry, after.inner[-1])

    def _end(self, event_type: str, payload: Record, at: Time) -> None:
        if not self._ended:
            self._leave_open()
            self._add(event_type, payload, at or self._last_at).role = "end"

    def _leave_open(self) -> None:
        if self._unsent:
            self._add("messages", {"messages": self._unsent}, self._last_at)
        self._unsent, self._ended = [], True

    def _add(
        self, event_type: str, payload: Record, at: Time, parent: Entry | None = None
    ) -> Entry:
        self._saw(at)
        self._entries.append(Entry(event_type, parent or self._start, payload, at))
        return self._entries[-1]

    def _saw(self, at: Time) -> None:
        if at is not None:
            self._start.at, self._last_at = self._start.at or at, at


class ToolCall:
    def __init__(self, agent: Agent, entry: Entry) -> None:
        self._agent = agent
        self._entry = entry
        self._ids: tuple[str | None, ...] = (entry.payload["tool_call_id"],)

    @property
    def name(self) -> Any:
        return self._entry.payload["tool_name"]

    def result(
        self, value: Any, *, failed: bool = False, declined: bool = False, at: Time = None
    ) -> None:
        """`declined` says that the person refused the call."""
        if self in self._agent._open_calls:
            self._agent._open_calls.remove(self)
        at = None if at == self._entry.at else at
        answer = {"tool_name": self.name, "tool_call_id": self._ids[0], "result": value}
        self._agent._add("tool_result", answer | {"error": failed}, at, self._entry)
        if declined:
            self._agent._add("incident", {"kind": "declined"}, at, self._entry)

    def delegate(
        self,
        name: str | None,
        *,
        prompt: str | None = None,
        model: str | None = None,
        provider: str | None = None,
        tools: Sequence[str] | None = None,
        at: Time = None,
        id: str | None = None,
    ) -> Agent:
        """The sub-agent that this call started, which makes it a delegation and no tool call."""
        self._entry.payload["role"] = "supervisor_delegation"
        details: Record = {"prompt": prompt, "model": model, "provider": provider, "tools": tools}
        return self._agent._worker(self._entry, self._entry, name, at=at, id=id, **details)
