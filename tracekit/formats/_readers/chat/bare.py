"""A file that holds only messages: as a list, or one a line."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from tracekit.formats import Log, RunBuilder, is_message, normalise
from tracekit.formats._readers.chat.records import conversation_of, read_transcript
from tracekit.formats._readers.chat.speakers import opens_a_chat, turns_of
from tracekit.formats.fields import Record, encode, objects

_LIST_OF_LISTS = re.compile(r"\s*\[\s*\[")


def holds_lists(log: Log) -> bool:
    """Whether the file is a list of conversations, each a list of messages."""

    def starts_with_a_message() -> bool:
        first = next(log.lists(), None)
        opening = objects(first[:1]) if isinstance(first, list) else []
        return any(is_message(each) or opens_a_chat(each) for each in opening)

    is_nested = not log.first and _LIST_OF_LISTS.match(log.head)
    return bool(is_nested) and log.once((holds_lists, log.path), starts_with_a_message)


def read_lists(log: Log, runs: RunBuilder) -> None:
    for messages in log.lists():
        with runs.run() as run:
            read_transcript({"messages": messages}, run)


def conversations_in(log: Log) -> dict[bytes, Record]:
    conversations: defaultdict[bytes, Record] = defaultdict(lambda: {"messages": []})
    names: Record = {}
    for number, line in _lines(log):
        names = conversation_of(line) or names
        record = conversations[encode([number, names])]
        record |= names
        if not is_message(line) and ("reward" in line or "passed" in line):
            record |= line | {"messages": record["messages"]}
        else:
            record["messages"].append(line)
    return conversations


def read_bare_messages(log: Log, runs: RunBuilder) -> None:
    for names_text, record in conversations_in(log).items():
        # Many files start with the same system prompt, so the whole content names the run. Its
        # file and its opening find it again when it has grown.
        identity = [str(log.path), names_text.decode(), _opening(record["messages"])]
        log.met(record["messages"], 1)
        with runs.run(identity=identity, content=record) as run:
            read_transcript(record, run)


def _opening(raws: list[Any]) -> list[str | None]:
    texts, messages = [], list(normalise(raws))
    if turns := turns_of(raws, messages, {}):
        return [turn.message.text for turn in turns if turn.message.role != "system"][:2]
    for message in messages:
        texts.append(message.text)
        if message.role == "assistant":
            break
    return texts


def _lines(log: Log) -> Iterator[tuple[int, Record]]:
    """Each record, and which list it is in: a file may hold a whole conversation on each line."""
    for number, items in enumerate(log.lists() if log.is_array else [log.records()]):
        for item in items:
            if isinstance(item, dict):
                yield number, item
            else:
                log.reject("is not a JSON object", item)
