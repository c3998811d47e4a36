"""A log of requests with their responses. Those that continue each other are one run."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, field

from tracekit.formats import BadRecord, Message, RunBuilder, normalise, on_terms, usage_of
from tracekit.formats._readers.chat import records
from tracekit.formats.fields import Record, as_text, encode, first, section, word

# A conversation is stored, and can no longer go on, once this many newer ones have spoken.
_MOST_OPEN = 1000
_PAIR = ("request", "response", "result", "error")


def is_exchange(record: Record) -> bool:
    if records.messages_key(record):
        return False
    request = _request(record)
    if records.messages_key(request) or (request.get("model") and "input" in request):
        return True
    # A result of a batch comes without its request.
    return "custom_id" in record and bool(records.response_of(record) or _error(record))


@dataclass(eq=False)
class _Conversation:
    key: str
    fields: Record = field(default_factory=dict)
    # What each request added, and what came back.
    turns: list[tuple[list[Message], list[Message]]] = field(default_factory=list)
    system: set[str | None] = field(default_factory=set)
    # What a request that goes on from here would start with, or would name.
    ends: list[bytes] = field(default_factory=list)


class Exchanges:
    def __init__(self, runs: RunBuilder) -> None:
        self._runs = runs
        self._open: dict[_Conversation, None] = {}
        self._by_end: defaultdict[bytes, list[_Conversation]] = defaultdict(list)

    def add(self, record: Record) -> None:
        records.verdict(record)
        request, names = _request(record), records.conversation_of(record)
        key = records.messages_key(request)
        raw = request[key] if key else [first(request, "input", "contents")]
        sent = list(normalise(each for each in raw if each is not None))
        system = records.system_prompt(request, sent) + [m for m in sent if m.role == "system"]
        sent = [message for message in sent if message.role != "system"]
        response = records.response_of(record)
        reply = _reply(record, request, response)

        last_reply = max((n + 1 for n, m in enumerate(sent) if m.role == "assistant"), default=0)
        starts = [
            (_end(names, sent) + b" failed", len(sent)),
            (encode(["id", _continued_id(request)]), 0),
            (_end(names, sent[:last_reply]), last_reply),
        ]
        found = next(((self._by_end[e][0], n) for e, n in starts if e in self._by_end), None)
        if found is None:
            found = _Conversation(hashlib.sha256(encode(record)).hexdigest()), 0
        conversation, known = found
        self._release(conversation)

        system = [message for message in system if message.text not in conversation.system]
        conversation.system |= {message.text for message in system}
        conversation.turns.append((system + sent[known:], reply))
        conversation.fields |= {key: value for key, value in record.items() if key not in _PAIR}
        if not reply or reply[0].error:
            conversation.ends = [_end(names, sent) + b" failed"]
        else:
            conversation.ends = [_end(names, sent + reply[:1])]
            if reply_id := word(response or {}, "id"):
                conversation.ends.append(encode(["id", reply_id]))
        for end in conversation.ends:
            self._by_end[end].append(conversation)
        self._open[conversation] = None
        if len(self._open) > _MOST_OPEN:
            self._store(next(iter(self._open)))

    def close(self) -> None:
        for conversation in list(self._open):
            self._store(conversation)

    def _release(self, conversation: _Conversation) -> None:
        self._open.pop(conversation, None)
        for end in conversation.ends:
            self._by_end[end].remove(conversation)
            if not self._by_end[end]:
                del self._by_end[end]

    def _store(self, conversation: _Conversation) -> None:
        self._release(conversation)
        with self._runs.run(conversation.key) as run:
            records.describe(conversation.fields, run, leave_out=())
            agent = run.agent()
            for sent, reply in conversation.turns:
                records.tell(agent, sent)
                agent.conversation(reply)
            if not reply:
                run.unfinished("The last request has no response.")
            elif reply[0].error:
                run.fault(reply[0].error)
            records.grade(conversation.fields, run)


def _request(record: Record) -> Record:
    request = section(record, "request", "body", "params")
    return section(request, "body") or request


def _continued_id(request: Record) -> str | None:
    """The reply after which the server keeps the conversation."""
    thread = section(request, "thread")
    return word(request, "previous_response_id") or word(thread, "previous_message_id")


def _reply(record: Record, request: Record, response: Record | None) -> list[Message]:
    if error := _error(record):
        reply = [Message("assistant", error=error)]
    elif response or isinstance(record.get("response"), str):
        reply = list(normalise([response or {"role": "assistant", "content": record["response"]}]))
    elif record.get("response"):
        raise BadRecord("has a `response` in no shape that is known")
    else:
        return []
    for message in reply[:1]:
        records.add_usage(message, usage_of(record))
        message.model = message.model or word(request, "model", "modelId")
        message.usage = message.usage and on_terms(message.usage, request)
        # OpenAI's batch results call the tier "default", and are billed as a batch.
        if message.usage and str(record.get("id")).startswith("batch_req"):
            message.usage.service_tier = "batch"
    return reply


def _error(record: Record) -> str | None:
    outer = section(record, "response", "result")
    error = record.get("error") or (section(outer, "body") or outer).get("error")
    if isinstance(error, dict):
        error = section(error, "error") or error
        named = [word(error, "code", "type", "status"), word(error, "message")]
        error = ": ".join(filter(None, named)) or error
    return as_text(error) if error else None


def _end(names: Record, messages: list[Message]) -> bytes:
    said = [
        (each.role, (each.text or "").strip(), [call.id or call.name for call in each.tool_calls])
        for each in messages
        if each.role != "tool"
    ]
    return hashlib.sha256(encode([names, said])).digest()
