"""Chat transcripts."""

from collections import Counter
from collections.abc import Iterator

from tracekit.formats import Format, Log, RunBuilder, is_message
from tracekit.formats._readers.chat import bare
from tracekit.formats._readers.chat.exchanges import Exchanges, is_exchange
from tracekit.formats._readers.chat.records import has_reply, lifted, messages_key, read_transcript
from tracekit.formats._readers.chat.speakers import opens_a_chat
from tracekit.formats.fields import Record, first, word
from tracekit.formats.spans import MALFORMED


def _recognises(log: Log) -> bool:
    return _is_record(log.first) or _is_bare(log) or bare.holds_lists(log)


def _is_record(record: Record) -> bool:
    return bool(messages_key(lifted(record))) or is_exchange(record)


def _is_bare(log: Log) -> bool:
    return (is_message(log.first) or opens_a_chat(log.first)) and not _is_record(log.first)


def _read(log: Log, runs: RunBuilder) -> None:
    if kinds := _without_replies(log):
        log.skip(
            f"looks like a transcript, but none of its messages is a reply that tracekit knows "
            f"(it has {kinds}). To read another format, see docs/formats.md"
        )
    elif bare.holds_lists(log):
        bare.read_lists(log, runs)
    elif _is_bare(log):
        bare.read_bare_messages(log, runs)
    else:
        _read_records(log, runs)


def _without_replies(log: Log) -> str | None:
    """What the file's messages are, if none is a reply. Most files tell at their first record."""
    kinds: Counter[str] = Counter()
    for record in _transcripts(log):
        try:
            if is_exchange(record):
                if first(record, "response", "result", "error") is not None:
                    return None
                kinds["requests without responses"] += 1
            elif has_reply(record):
                return None
        except MALFORMED:
            continue
        if key := messages_key(record):
            kinds.update(_kind(raw) for raw in record[key] if isinstance(raw, dict))
    return "; ".join(f"{count:,} {kind}" for kind, count in kinds.most_common(4)) or None


def _transcripts(log: Log) -> Iterator[Record]:
    ahead = log.preview()
    if bare.holds_lists(log):
        yield from ({"messages": messages} for messages in ahead.lists())
    elif not _is_bare(log):
        yield from map(lifted, ahead.records())
    else:
        # A plain reply spares reading the whole file twice.
        yield from (
            {"messages": [raw]} for raw in ahead.records() if raw.get("role") == "assistant"
        )
        yield from bare.conversations_in(ahead).values()


def _kind(raw: Record) -> str:
    for key in ("role", "type", "from"):
        if value := word(raw, key):
            return f"of the {key} {value[:40]}"
    return f"with the fields {', '.join(name[:40] for name in list(raw)[:6])}"


def _read_records(log: Log, runs: RunBuilder) -> None:
    exchanges = Exchanges(runs)
    for record in log.records():
        if is_exchange(record):
            with log.guard():
                exchanges.add(record)
            continue
        transcript = lifted(record)
        names: Record = {}
        if "agent_states" in record and "messages" in transcript:
            # A team's state is saved again as its chat goes on.
            names = {"content": record, "opening": transcript["messages"][:2]}
        with runs.run(**names) as run:
            read_transcript(transcript, run)
    exchanges.close()


FORMAT = Format(
    "chat",
    "chat transcripts in any provider's shape, and chats of AutoGen, AG2 and Magentic-One",
    _recognises,
    _read,
    version=3,
)
