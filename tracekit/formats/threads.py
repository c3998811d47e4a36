"""What one agent said in a conversation, less the history that its log copied from another."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, Literal

from tracekit._usage.rule import PARTS
from tracekit.formats import (
    Agent,
    Incident,
    Log,
    Message,
    Run,
    ToolCall,
    Usage,
    normalise,
    read_usage,
    side_name,
)
from tracekit.formats._builder.parts import Time
from tracekit.formats.fields import encode

__all__ = ["HARNESS", "Reply", "Thread", "fingerprint", "record", "start", "summed", "usage_beside"]

# The speaker of what the harness, and not the person, says in the user's role.
HARNESS = "harness"


@dataclass
class Reply:
    # The same in every log that copies it.
    name: str
    message: Message
    started_at: Time = None
    # False for a reply that was broken off before the provider counted it.
    is_call: bool = True
    # What it added to the log's running total.
    stated: Usage | None = None
    # False if its name will change once the log has more of it.
    has_lasting_name: bool = True
    # When its tools began, by their ids, if that is not when it ended.
    tools_at: dict[str | None, Time] = field(default_factory=dict)


@dataclass
class Thread:
    steps: list[Message | Reply] = field(default_factory=list)
    name: str | None = None
    # The provider's error, if nothing was answered after it.
    error: str | None = None
    # Its answer, if that is not its last reply.
    output: str | None = None
    unread: list[str] = field(default_factory=list)
    # Its sub-agents. One with no steps is one whose log is missing.
    workers: list["Thread"] = field(default_factory=list)
    # For a sub-agent: its own id, that of the call that started it, and what that call asked.
    id: str | None = None
    started_by: str | None = None
    instruction: str | None = None

    def tell(self, content: Any, at: Time = None, *, by_harness: bool = False) -> None:
        """What is said in the user's role, as a text or as any provider's parts."""
        if text := self.words(content):
            self.steps.append(Message("user", text, HARNESS if by_harness else None, at=at))

    def instruct(self, content: Any, at: Time = None) -> None:
        if text := self.words(content):
            self.steps.append(Message("system", text, at=at))

    def add(self, reply: Reply) -> Reply:
        self.steps.append(reply)
        self.error = reply.message.error
        return reply

    def open_reply(self, name: str, model: str | None) -> Message:
        """For a reply that comes in pieces: the last step if it is one, or else a new one."""
        last = self.steps[-1] if self.steps else None
        if not isinstance(last, Reply):
            last = self.add(Reply(name, Message("assistant", model=model)))
        return last.message

    def answer(
        self,
        call_id: str | None,
        value: Any,
        at: Time = None,
        *,
        failed: bool = False,
        declined: bool = False,
    ) -> None:
        result = Message("tool", call_id=call_id, result=value, failed=failed or declined, at=at)
        result.incident = Incident("declined") if declined else None
        self.steps.append(result)

    def note(self, kind: Literal["interrupted", "compaction"], at: Time = None) -> None:
        subject = "by the user" if kind == "interrupted" else None
        self.steps.append(Message("system", at=at, incident=Incident(kind, subject)))

    def fail(self, error: str, at: Time = None) -> None:
        """A provider's error. It ends the thread unless a reply follows."""
        if error != self.error:
            self.steps.append(Message("system", at=at, incident=Incident("provider_error", error)))
        self.error = error

    def words(self, content: Any) -> str | None:
        if content is None or isinstance(content, str):
            return content
        said = list(normalise([{"role": "user", "content": content}]))
        self.unread += [part for each in said for part in each.unread]
        return next((each.text for each in said if each.role == "user"), None)

    @property
    def replies(self) -> list[Reply]:
        return [step for step in self.steps if isinstance(step, Reply)]

    @property
    def prompt(self) -> str | None:
        said = (step for step in self.steps if isinstance(step, Message) and step.role == "user")
        return next((step.text for step in said if step.name != HARNESS), None)

    @property
    def model(self) -> str | None:
        """The one that answered most often."""
        models = Counter(reply.message.model for reply in self.replies if reply.message.model)
        return max(models, key=models.__getitem__, default=None)

    def keep(self, is_own: Callable[[Reply], bool]) -> bool:
        """Drops copied replies, with what led to them and their results. Tells if it kept all."""
        kept: list[Message | Reply] = []
        copied_calls, settled, is_whole = set(), 0, True
        for step in self.steps:
            if isinstance(step, Reply) and not is_own(step):
                copied_calls |= {request.id for request in step.message.tool_calls}
                del kept[settled:]
                is_whole = False
            elif isinstance(step, Reply) or step.role == "tool":
                if isinstance(step, Reply) or step.call_id not in copied_calls:
                    kept.append(step)
                    settled = len(kept)
            else:
                kept.append(step)
        self.steps = kept
        return is_whole

    def play(self, run: Run, agent: Agent) -> dict[str | None, ToolCall]:
        """Records the thread and its sub-agents, and returns its tool calls by id."""
        calls: dict[str | None, ToolCall] = {}
        for part in self.unread:
            run.unread(part, actions=True)
        for step in self.steps:
            if isinstance(step, Message):
                agent.conversation([step])
                continue
            reply = step.message
            if step.is_call:
                name = step.name if step.has_lasting_name else None
                agent.reply(reply, started_at=step.started_at, id=name)
            else:
                for part in reply.unread:
                    run.unread(part, actions=True)
                if reply.text:
                    agent.say("assistant", reply.text, at=reply.at)
            for each in reply.tool_calls:
                at = step.tools_at.get(each.id) or reply.at
                calls[each.id] = agent.tool_call(each.name, each.arguments, id=each.id, at=at)
        for worker in self.workers:
            caller = calls.get(worker.started_by) if worker.started_by else None
            worker._work_for(run, caller or agent)
        if self.output and not self.error:
            agent.finish(self.output)
        return calls

    def _work_for(self, run: Run, caller: Agent | ToolCall) -> None:
        name, prompt = self.name or "sub-agent", self.instruction or self.prompt
        agent = caller.delegate(name, prompt=prompt, model=self.model, id=self.id)
        self.play(run, agent)
        if not self.steps:
            agent.log_is_missing()
        if self.error:
            agent.fail(self.error)


def start(run: Run, name: str, main: Thread, workers: Iterable[Thread]) -> Agent:
    run.model = next(filter(None, (thread.model for thread in (main, *workers))), None)
    run.architecture = side_name(run.model, name, {})
    if main.error:
        run.fault(main.error)
    return run.agent(name, prompt=main.prompt)


def record(log: Log, run: Run, name: str, main: Thread, *, may_be_copied: bool = False) -> None:
    """Makes the conversation the run. One in which no model was asked anything is no run.

    If forks copy its replies, set `may_be_copied`, and for a fork `run.forked_at`.
    """
    if may_be_copied and not main.keep(lambda reply: run.claim(reply.name) or not run.forked_at):
        own = {request.id for reply in main.replies for request in reply.message.tool_calls}
        main.workers = [each for each in main.workers if each.steps or each.started_by in own]
    if main.replies or main.error or any(worker.replies for worker in main.workers):
        main.play(run, start(run, name, main, main.workers))
    else:
        log.skip("holds a conversation with no reply of its own", quiet=True)
        run.discard()


def fingerprint(*parts: object) -> str:
    """A name for a reply that has no id."""
    return sha256(encode(parts)).hexdigest()[:20]


def usage_beside(fresh: Any, output: Any, read: Any, written: Any, **others: Any) -> Usage | None:
    """For an agent whose input leaves out the cache. `others` are such as `total_tokens`."""
    cache = {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
    return read_usage({"input_tokens": fresh, "output_tokens": output} | cache | others)


def summed(usages: Iterable[Usage | None]) -> Usage | None:
    if not (known := list(filter(None, usages))):
        return None
    total = Usage()
    for part in (*PARTS, "cost_usd"):
        amounts = [amount for each in known if (amount := getattr(each, part)) is not None]
        setattr(total, part, sum(amounts) if amounts else None)
    return total
