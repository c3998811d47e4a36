"""Chat transcripts."""

from tracekit.formats import Format, Log, RunBuilder, is_message
from tracekit.formats._readers.chat.bare import holds_lists, read_bare_messages, read_lists
from tracekit.formats._readers.chat.exchanges import Exchanges, is_exchange
from tracekit.formats._readers.chat.records import lifted, messages_key, read_transcript
from tracekit.formats.fields import Record


def _recognises(log: Log) -> bool:
    return _is_record(log.first) or is_message(log.first) or holds_lists(log)


def _is_record(record: Record) -> bool:
    return bool(messages_key(lifted(record))) or is_exchange(record)


def _read(log: Log, runs: RunBuilder) -> None:
    if holds_lists(log):
        read_lists(log, runs)
    elif is_message(log.first) and not _is_record(log.first):
        read_bare_messages(log, runs)
    else:
        _read_records(log, runs)


def _read_records(log: Log, runs: RunBuilder) -> None:
    exchanges = Exchanges(runs)
    for record in log.records():
        if is_exchange(record):
            with log.guard():
                exchanges.add(record)
        else:
            with runs.run() as run:
                read_transcript(lifted(record), run)
    exchanges.close()


FORMAT = Format(
    "chat",
    "chat transcripts (OpenAI, Anthropic, Gemini, Bedrock, LangChain or AI SDK messages)",
    _recognises,
    _read,
    version=2,
)
