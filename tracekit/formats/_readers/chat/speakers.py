"""Tells a chat among agents from a person's chat with one, and who speaks in it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

from tracekit.formats import Message, is_message, normalise
from tracekit.formats._readers.chat import autogen
from tracekit.formats._readers.chat.turns import EXIT_CODE, PERSON, Turn, with_executors
from tracekit.formats.fields import Record, first, objects, word

_SPEAKERS = ("name", "speaker", "sender", "agent_name", "agent", "source", "author", "from")
_WORDS = ("content", "text", "message", "value")
# Magentic-One's logs have "Orchestrator (thought)" and "Orchestrator (-> WebSurfer)".
_ASIDE = re.compile(r"(.+?) \((?:-> ?(.+)|(thought|termination condition|final answer))\)")
_LOG_LINE = re.compile(r"Next speaker \S+|Request satisfied\.|Stalled\.+ Replanning\.+")
_NO_SPEAKER = re.compile(r"(?i)(tool|function|observ|environment|reasoning|think|thought).*")


def is_spoken(raw: Any) -> bool:
    """Whether it may be a message that names its speaker in place of a known role."""
    if not isinstance(raw, dict):
        return False
    speaker = word(raw, "role", *_SPEAKERS)
    return autogen.wrote(raw) or bool(speaker and isinstance(first(raw, *_WORDS), str))


def opens_a_chat(raw: Record) -> bool:
    """The same of a file's first record, which may be anything."""
    is_person = PERSON.fullmatch(word(raw, *_SPEAKERS) or "")
    is_plain = bool(is_person or word(raw, "role", "speaker", "sender"))
    # Logs of all kinds have a `message`.
    has_words = "content" in raw or "speaker" in raw or len(raw) <= 3
    return autogen.wrote(raw) or (is_spoken(raw) and is_plain and has_words)


def turns_of(raws: list[Any], messages: list[Message], record: Record) -> list[Turn]:
    """Empty for an ordinary chat. `messages` are the `raws`, normalised."""
    records = objects(raws)
    if any(map(autogen.wrote, records[:3])):
        return with_executors(autogen.turns_of(records))
    is_named = any((each.name and each.role != "tool") or each.unread for each in messages)
    if not is_named and all(raw.keys().isdisjoint(_SPEAKERS[1:]) for raw in records):
        return []
    messages = list(normalise(each for raw in raws for each in _in_known_shape(raw)))
    said = [each for each in messages if each.role in ("user", "assistant")]
    agents = {each.name for each in said if each.name and not PERSON.fullmatch(each.name)}
    if _roles_say_nothing(records):
        is_team = len(agents) > 1 or any(_ASIDE.fullmatch(name) for name in agents)
        # With no roles at all, a person and one named agent can be told apart too.
        is_team |= bool(agents) and not any("role" in raw or "from" in raw for raw in records)
        return with_executors(_turns(messages, agents)) if is_team else []
    if _roles_are_one_members_view(said, records, record):
        turns = _turns(messages, agents, by_role=False)
        # The member that starts the chat is given its message.
        opener = next(turn for turn in turns if turn.message.role != "system")
        if opener.kind == "reply" and not (opener.message.usage or opener.message.tool_calls):
            opener.kind = "task"
        return with_executors(turns)
    if len({each.name for each in said if each.role == "assistant"} - {None}) > 1:
        return with_executors(_turns(messages, set()))
    return []


def _in_known_shape(raw: Any) -> Iterator[Any]:
    """With the speaker under `name`, and a role that `normalise` knows."""
    if not isinstance(raw, dict) or not (is_spoken(raw) or "role" in raw):
        yield raw
    elif results := objects(raw.get("tool_responses")):
        yield from ({"role": "tool"} | each for each in results)
    elif is_message(raw) and not word(raw, "role", "from"):
        yield raw
    else:
        role, speaker = word(raw, "role", "from"), word(raw, *_SPEAKERS)
        if not role and speaker and speaker.lower() in ("system", "tool"):
            role = speaker
        if role and _is_known_role(role):
            # In Magentic-One, "Assistant" is a member's name.
            speaker = role if role == "Assistant" and not speaker else speaker
            speaker = None if speaker == raw.get("from") else speaker
        elif not (role and _NO_SPEAKER.fullmatch(role)):
            role, speaker = "user", speaker or role
        if raw.get("tool_calls") or raw.get("function_call"):
            role = "assistant"
        yield raw | {"role": role, "name": speaker, "content": first(raw, *_WORDS)}


@lru_cache(maxsize=256)
def _is_known_role(role: str) -> bool:
    return is_message({"role": role, "content": ""})


def _roles_say_nothing(records: list[Record]) -> bool:
    roles = {word(raw, "role", "from") or "" for raw in records if is_spoken(raw)}
    if any(_ASIDE.fullmatch(role) for role in roles):
        return True
    has_reply = not roles.isdisjoint(("assistant", "model", "gpt", "ai"))
    is_typed = any("role" not in raw and "from" not in raw and is_message(raw) for raw in records)
    return not (has_reply or is_typed or all(map(_is_known_role, roles)))


def _roles_are_one_members_view(said: list[Message], records: list[Record], record: Record) -> bool:
    """In AG2, a member's own messages have the role assistant, and all others' the role user."""
    names = {each.name for each in said} - {None}
    users = {each.name for each in said if each.role == "user"} - {None}
    if len(names) < 2 or not users:
        return False
    if all(each.role == "user" for each in said):
        return True
    is_marked = (
        record.keys() >= {"chat_history", "summary"}
        or any("tool_responses" in raw for raw in records)
        or any(EXIT_CODE.match(each.text or "") for each in said)
        or any((each.text or "").rstrip().endswith("TERMINATE") for each in said)
    )
    if said[0].role == "assistant":
        is_reversed = bool(PERSON.fullmatch(said[0].name or ""))
        return is_marked or is_reversed or (len(users) > 1 and said[-1].role == "user")
    return is_marked and len(users) > 1


def _turns(messages: list[Message], agents: set[str], *, by_role: bool = True) -> list[Turn]:
    turns: list[Turn] = []
    speaker = "assistant"
    for message, following in zip(messages, _next_agents(messages, agents), strict=True):
        # AG2 names nobody on a tool call, and gives the result back to the caller.
        name = message.name or (following if message.tool_calls else None)
        is_reply = message.role == "assistant" and (by_role or not name or bool(message.tool_calls))
        if message.role == "tool":
            turns.append(Turn("result", speaker, message))
        elif message.role != "system" and (is_reply or name in agents):
            turns.append(_agents_turn(name or speaker, message, turns))
            speaker = turns[-1].speaker
        else:
            role: Any = "system" if message.role == "system" else "user"
            turns.append(Turn("note", name or role, replace(message, role=role)))
    return turns


def _next_agents(messages: list[Message], agents: set[str]) -> list[str | None]:
    names: list[str | None] = [None]
    for message in reversed(messages):
        names.append(message.name if message.name in agents else names[-1])
    return names[:0:-1]


def _agents_turn(name: str, message: Message, before: list[Turn]) -> Turn:
    if not (aside := _ASIDE.fullmatch(name)):
        return Turn("reply", name, message)
    turn = Turn("reply", aside[1], message, to=aside[2])
    if aside[3] == "termination condition":
        turn.kind = "ending"
    elif _LOG_LINE.fullmatch(turn.text.strip()):
        turn.kind, message.role, message.name = "note", "system", turn.speaker
    elif turn.to and before and before[-1].speaker == turn.speaker:
        # The instruction is a part of the reply before it.
        turn.kind = "words"
    return turn
