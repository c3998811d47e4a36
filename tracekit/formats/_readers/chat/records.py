"""One record that holds one conversation, with whatever the harness wrote beside it."""

import re
from typing import Any

from tracekit.formats import (
    Agent,
    BadRecord,
    Message,
    Run,
    Usage,
    is_message,
    normalise,
    read_usage,
    usage_of,
)
from tracekit.formats._readers.chat import autogen, tau_bench
from tracekit.formats._readers.chat.speakers import is_spoken, opens_a_chat, turns_of
from tracekit.formats._readers.chat.team import read_team
from tracekit.formats.fields import (
    Record,
    first,
    is_full_reward,
    objects,
    parse_verdict,
    section,
    word,
)

_KEYS = ("messages", "traj")
# These hold other things too, so their content has to look like messages.
_OTHER_KEYS = (
    "contents", "conversation", "conversations", "chat_history", "history", "trajectory",
    "transcript", "items", "input",
)  # fmt: skip
_SYSTEM_KEYS = (
    "system",
    "system_prompt",
    "systemInstruction",
    "system_instruction",
    "instructions",
)
_STATE_KEYS = ("output", "outputs", "result", "state", "values", "task_result", "llm_context")
_NAMING_FIELDS = {"task_id", "task", "trial", "architecture", "reward", "passed"}
_CONVERSATION_FIELDS = (
    "task_id", "trial", "architecture", "conversation_id", "session_id", "thread_id", "run_id",
)  # fmt: skip
_CALL_AS_TEXT = re.compile(r"<(tool_call>|function_calls>|function=)")


def messages_key(record: Record) -> str | None:
    keys = [key for key in _KEYS if isinstance(record.get(key), list)]
    if keys:
        return next((key for key in keys if record[key]), keys[0])
    for key in _OTHER_KEYS:
        if isinstance(value := record.get(key), list) and _holds_messages(value):
            return key
    return None


def conversation_of(record: Record) -> Record:
    """The fields by which a line says what conversation it belongs to."""
    return {key: record[key] for key in _CONVERSATION_FIELDS if record.get(key) is not None}


def lifted(record: Record) -> Record:
    """A framework returns its state with the messages inside, and a harness saves that whole."""
    if not messages_key(record):
        if chat := autogen.from_team_state(record):
            return chat
        for key in _STATE_KEYS:
            state = dict(section(record, key))
            messages = state.pop("messages", None)
            if isinstance(messages, list) and _holds_messages(messages):
                return record | {key: state or None, "messages": messages}
    return record


def read_transcript(record: Record, run: Run) -> None:
    key = messages_key(record)
    if key is None or (record[key] and not any(map(_is_turn, record[key]))):
        raise BadRecord("needs a list under `messages` or `traj`, each item with a `role`")
    describe(record, run, leave_out=(*_KEYS, key))
    messages = list(normalise(record[key]))
    if turns := turns_of(record[key], messages, record):
        if any(map(autogen.wrote, objects(record[key][:3]))):
            run.framework = "autogen"
        read_team(turns, record, run, system_prompt(record, messages))
        if total := usage_of(record):
            run.totals(total)
        grade(record, run)
        return
    if tau_bench.wrote(record):
        messages = list(tau_bench.with_actions(messages))
    agent = run.agent(provider=word(record, "provider"))
    agent.conversation(system_prompt(record, messages))

    response = response_of(record)
    added = list(normalise([response] if response else _output_items(record)))
    total = None if response is record else usage_of(record) or _sum_of_turns(record[key])
    if response and not _NAMING_FIELDS & set(record):
        # A request that was logged with its response. Earlier replies were other requests'.
        tell(agent, messages)
        add_usage(added[0], total)
        messages, total = [], None
    elif added and messages and _is_same_reply(messages[-1], added[0]):
        messages.pop()
    messages += added
    replies = [message for message in messages if message.role == "assistant"]
    if isinstance(usages := record.get("usage"), list):
        _share_out(usages, replies, run)
    agent.conversation(messages)

    if not any(reply.tool_calls for reply in replies) and any(
        _CALL_AS_TEXT.search(reply.text or "") for reply in replies
    ):
        run.unread("tool calls written as text", actions=True)
    if total:
        run.totals(total)
    if tau_bench.wrote(record):
        tau_bench.conclude(record, run, *verdict(record))
    else:
        grade(record, run)


def has_reply(record: Record) -> bool:
    """Whether any reply of the record is understood. One with no messages may still be a result."""
    raws = record[key] if (key := messages_key(record)) else []
    messages = list(normalise(raws))
    return (
        any(message.role == "assistant" for message in messages)
        or any(turn.is_agents for turn in turns_of(raws, messages, record))
        or bool(response_of(record) or _output_items(record))
        or (not raws and first(record, "reward", "passed") is not None)
    )


def add_usage(reply: Message, beside: Usage | None) -> None:
    """Usage or cost that is stated beside a reply fills in what the reply does not state."""
    if reply.usage is None:
        reply.usage = beside
    elif beside and reply.usage.cost_usd is None:
        reply.usage.cost_usd = beside.cost_usd


def describe(record: Record, run: Run, leave_out: tuple[str, ...]) -> None:
    others = {
        key: value
        for key, value in record.items()
        if key not in _NAMING_FIELDS and key not in leave_out and value is not None
    }
    run.labels = {key: value for key, value in others.items() if not isinstance(value, dict | list)}
    run.record = {key: value for key, value in others.items() if key not in run.labels}
    if "task_id" in record and isinstance(record.get("task"), str):
        run.labels["task_text"] = record["task"]
    run.task = record.get("task_id", record.get("task"))
    run.trial, run.architecture = record.get("trial"), record.get("architecture")
    run.model = word(record, "model", "modelId")


def system_prompt(request: Record, messages: list[Message]) -> list[Message]:
    """Most providers take it beside the messages."""
    prompt = first(request, *_SYSTEM_KEYS) or first(section(request, "config"), *_SYSTEM_KEYS)
    if not prompt or (messages and messages[0].role == "system" and messages[0].text == prompt):
        return []
    if isinstance(prompt, dict):
        prompt = first(prompt, "parts", "content") or prompt
    return list(normalise([{"role": "system", "content": prompt}]))


def response_of(record: Record) -> Record | None:
    """The provider's response, where a record keeps it beside the request or in one with it."""
    outer = section(record, "response", "result", "completion", "output")
    for response in (section(outer, "body"), outer):
        if _is_reply(response):
            return response
    whole = record.get("object") == "response" or "choices" in record or "candidates" in record
    return record if whole and "role" not in record and _is_reply(record) else None


def tell(agent: Agent, history: list[Message]) -> None:
    """Messages that a request carried, and that no call of this run gave."""
    for message in history:
        if message.role == "assistant":
            agent.say("assistant", message.text)
        elif message.role != "tool" or agent.open_call(message.call_id, message.name):
            agent.conversation([message])


def grade(record: Record, run: Run) -> None:
    passed, score = verdict(record)
    if passed is not None:
        run.grade(passed, score=score)


def verdict(record: Record) -> tuple[bool | None, float | None]:
    reward = record.get("reward")
    try:
        score = None if reward is None else float(reward)
        passed = parse_verdict(record.get("passed"))
    except (TypeError, ValueError, OverflowError):
        raise BadRecord("needs a number as `reward`, and true or false as `passed`") from None
    if passed is None and score is not None and score == score:
        passed = is_full_reward(score)
    return passed, score


def _output_items(record: Record) -> list[Record]:
    """What an agent added to its input, which may be the items of several calls."""
    items = objects(record.get("output"))
    return items if all(map(is_message, items)) else []


def _share_out(usages: list[Any], replies: list[Message], run: Run) -> None:
    if len(usages) == len(replies):
        for reply, usage in zip(replies, usages, strict=True):
            add_usage(reply, read_usage(usage))
    elif usages:
        run.unread("a list of usage that does not match the replies")


def _is_same_reply(one: Message, other: Message) -> bool:
    return (one.role, one.text, one.tool_calls) == ("assistant", other.text, other.tool_calls)


def _is_reply(raw: Record) -> bool:
    return is_message(raw) and any(each.role == "assistant" for each in normalise([raw]))


def _holds_messages(items: list[Any]) -> bool:
    opening = objects(items[:3])
    names_agents = any(is_spoken(each) and word(each, "agent", "agent_name") for each in opening)
    return names_agents or any(is_message(each) or opens_a_chat(each) for each in opening)


def _is_turn(raw: Any) -> bool:
    if isinstance(raw, dict):
        return "role" in raw or is_message(raw) or is_spoken(raw)
    return isinstance(raw, list) and len(raw) == 2


def _sum_of_turns(raw_messages: list[Any]) -> Usage | None:
    """A UI message states one usage for all its steps."""
    turns = [raw for raw in objects(raw_messages) if raw.get("role") == "assistant"]
    if not any("metadata" in turn for turn in turns):
        return None
    usages = list(map(usage_of, turns))
    total = Usage()
    for name in ("input", "output", "cached_input", "cache_write", "reasoning", "cost_usd"):
        counts = [getattr(usage, name, None) for usage in usages]
        if None not in counts:
            setattr(total, name, sum(counts))
    return None if total == Usage() else total
