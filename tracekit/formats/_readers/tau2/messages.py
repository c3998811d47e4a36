"""A tau2-bench conversation. The simulated user's calls are kept aside from the agent's."""

from collections.abc import Iterator

from tracekit.formats import Aside, Message, Run, ToolRequest, Usage, normalise, read_usage
from tracekit.formats.fields import Record, amount, objects


def is_solo(simulation: Record) -> bool:
    """An agent that works alone gets a ticket in place of a user, and has the user's tools too."""
    roles = {message.get("role") for message in objects(simulation.get("messages"))}
    return "user" not in roles and not simulation.get("ticks")


def read_messages(simulation: Record, task: Record, run: Run, user_model: str | None) -> None:
    messages = simulation.get("messages")
    if messages is None and simulation.get("ticks"):
        messages = _turns(simulation["ticks"])
        run.unread("the requests of a voice agent, each of whose turns counts as one model call")
    messages = [
        each for message in messages or [] for each in message.get("tool_messages") or [message]
    ]
    agent = run.agent(prompt=task.get("ticket") if is_solo(simulation) else None, at=run.started_at)
    user = _User(run.aside("user", model=user_model))
    scripted = len((task.get("initial_state") or {}).get("message_history") or [])
    for place, message in enumerate(messages):
        role, text, at = message["role"], message.get("content"), message.get("timestamp")
        if place == 0 and _is_greeting(message):
            agent.say("system", text, speaker="scripted greeting", at=at)
        elif place < scripted or role == "system":
            if text:
                speaker = None if role == "system" else f"scripted {role}"
                agent.say("user" if role == "user" else "system", text, speaker=speaker, at=at)
        elif role == "user":
            user.replies(message)
            if text and not message.get("tool_calls"):
                agent.say("user", text, at=at)
        elif role == "assistant":
            agent.conversation([_reply(message)])
        elif role != "tool":
            run.unread(f"messages of the role {role}")
        elif message.get("requestor") == "user":
            user.gets(message)
        else:
            call_id, failed = message.get("id") or None, _failed(message)
            agent.conversation([Message("tool", text, call_id=call_id, failed=failed, at=at)])


class _User:
    def __init__(self, aside: Aside) -> None:
        self._aside = aside
        self._unanswered: list[Record] = []

    def replies(self, message: Record) -> None:
        text, at = message.get("content"), message.get("timestamp")
        self._aside.model_call(text, usage=_usage(message), at=at)
        self._unanswered = list(message.get("tool_calls") or [])

    def gets(self, result: Record) -> None:
        """Results come in the order of their calls."""
        call = self._unanswered.pop(0) if self._unanswered else {}
        self._aside.tool_call(
            call.get("name"),
            call.get("arguments"),
            result.get("content"),
            failed=_failed(result),
            at=result.get("timestamp"),
        )


def _is_greeting(message: Record) -> bool:
    generated = amount(message.get("cost")) or any(
        map(message.get, ("usage", "raw_data", "tool_calls"))
    )
    return message["role"] == "assistant" and not generated


def _reply(message: Record) -> Message:
    # The provider's own answer: one choice in older files, the whole completion in newer ones.
    raw = message.get("raw_data") or {}
    completion = raw if "choices" in raw else {"choices": [raw]} if "message" in raw else None
    reply = next(normalise([completion]), None) if completion else None
    return Message(
        "assistant",
        message.get("content") or None,
        reasoning=reply.reasoning if reply else None,
        stop_reason=reply.stop_reason if reply else None,
        tool_calls=[
            ToolRequest(call["name"], call.get("arguments"), call.get("id") or None)
            for call in message.get("tool_calls") or []
        ],
        usage=_usage(message),
        at=message.get("timestamp"),
    )


def _usage(message: Record) -> Usage:
    """Only the provider's own usage has the cached and reasoning tokens."""
    detailed = read_usage((message.get("raw_data") or {}).get("usage"))
    usage = detailed or read_usage(message.get("usage")) or Usage()
    usage.cost_usd = message.get("cost")
    return usage


def _failed(result: Record) -> bool:
    """A converted file may have no flag, and tau2 starts the text of every error alike."""
    return bool(result.get("error", str(result.get("content")).startswith("Error")))


def _turns(ticks: list[Record]) -> list[Record]:
    """A voice run is slices of time. A side's turn lasts until it calls a tool or gives way."""
    messages: list[Record] = []
    speaking: dict[str, Record] = {}
    for tick in ticks:
        active = list(_activity(tick))
        for role, words, calls, results in active:
            if (words or calls) and role not in speaking:
                speaking[role] = {"role": role, "content": "", "timestamp": tick.get("timestamp")}
                messages.append(speaking[role])
            if words:
                speaking[role]["content"] += words
            if calls:
                speaking.pop(role)["tool_calls"] = calls
            messages += results
        if active:
            speaking = {role: speaking[role] for role, *_ in active if role in speaking}
    return messages


def _activity(tick: Record) -> Iterator[tuple[str, str | None, list[Record], list[Record]]]:
    for side, role in (("agent", "assistant"), ("user", "user")):
        words = (tick.get(f"{side}_chunk") or {}).get("content")
        calls = tick.get(f"{side}_tool_calls") or []
        results = tick.get(f"{side}_tool_results") or []
        if words or calls or results:
            yield role, words, calls, results
