"""What one agent said in a conversation, less the history that its log copied from another."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from tracekit.formats import Agent, Message, Run, ToolCall, Usage, side_name

__all__ = ["HARNESS", "Reply", "Thread", "start"]

# The speaker of what the harness, and not the person, says in the user's role.
HARNESS = "harness"


@dataclass
class Reply:
    # The same in every log that copies it.
    name: str
    message: Message
    started_at: str | None = None
    # False for a reply that was broken off before the provider counted it.
    is_call: bool = True
    # What it added to the log's running total.
    stated: Usage | None = None
    # False if its name will change once the log has more of it.
    has_lasting_name: bool = True


@dataclass
class Thread:
    steps: list[Message | Reply] = field(default_factory=list)
    name: str | None = None
    # The provider's error, if nothing was answered after it.
    error: str | None = None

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
        """Records the thread as the agent's, and returns its tool calls by id."""
        calls = {}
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
                calls[each.id] = agent.tool_call(each.name, each.arguments, id=each.id, at=reply.at)
        return calls


def start(run: Run, name: str, main: Thread, workers: Iterable[Thread]) -> Agent:
    run.model = next(filter(None, (thread.model for thread in (main, *workers))), None)
    run.architecture = side_name(run.model, name, {})
    if main.error:
        run.fault(main.error)
    return run.agent(name, prompt=main.prompt)
