"""The rows of `_span_facts`: what each span says by itself.

Every model span repeats the conversation so far. Each message is therefore given a number from
its content, and its text comes out only with the first span that is seen to hold it.
"""

from collections.abc import Iterator
from functools import lru_cache
from operator import attrgetter
from typing import Any

import orjson

from tracekit._derive.spans import content, frameworks, payloads
from tracekit._derive.spans.conventions import Kind
from tracekit._derive.spans.evaluations import evaluations
from tracekit._derive.spans.identities import identities
from tracekit._derive.spans.span import Span
from tracekit._derive.spans.stored import Stored, assembled, in_chunks
from tracekit._derive.spans.turns import packed
from tracekit._derive.spans.usage import Spent, read_spent
from tracekit._derive.spans.values import Record, as_text, number, record, word
from tracekit._derive.steps import Rows, step
from tracekit._usage.reading import read_terms
from tracekit._usage.replies import usage_of
from tracekit._usage.rule import Usage, add_terms
from tracekit.formats import Message, normalise

_TOKENS = {
    "input_tokens": "input",
    "output_tokens": "output",
    "cached_input_tokens": "cached_input",
    "cache_write_tokens": "cache_write",
    "reasoning_tokens": "reasoning",
    "cache_write_1h_tokens": "cache_write_1h",
    "audio_input_tokens": "audio_input",
    "cached_audio_tokens": "cached_audio",
    "audio_output_tokens": "audio_output",
    "web_searches": "web_searches",
}
COLUMNS = {
    "n": "bigint",
    **dict.fromkeys(("kind", "party", "span_name", "name", "agent_name", "runs_in"), "varchar"),
    **dict.fromkeys(("scope", "framework", "settings", "resource_settings"), "varchar"),
    **dict.fromkeys(("session_id", "user_id"), "varchar"),
    **dict.fromkeys(("model", "provider", "response_id", "call_id"), "varchar"),
    **dict.fromkeys(("stop_reason", "service_tier", "asked_tier", "inference_geo"), "varchar"),
    **dict.fromkeys(("input", "output", "error", "reply"), "varchar"),
    **dict.fromkeys(("is_guess", "is_paused", "is_gen_ai", "states_last_call"), "boolean"),
    **dict.fromkeys(("remote_parent", "is_named_as_request", "may_be_estimate"), "boolean"),
    "asks_for_tools": "boolean",
    "framework_rank": "integer",
    "ended_us": "bigint",
    **dict.fromkeys(_TOKENS, "bigint"),
    "stated_cost_usd": "double",
    "sent": "bigint[]",
    "first_seen": "varchar",
    "evaluations": "struct(scorer varchar, label varchar, passed boolean, score double, "
    "reason varchar, of_run boolean)[]",
    "remarks": "struct(kind varchar, subject varchar, detail varchar)[]",
}
_counts_of = attrgetter(*_TOKENS.values())
_MAY_SPEND = (None, "embedding", "agent", "loop", "other")
_SPENDING = ("usage_under", "usage", "cost", "usage_like")
_NOTHING = Spent()
_TIERS_THAT_HOLD = ("flex", "priority", "batch")
# The room that `_events` leaves after a span.
_MOST_REQUESTS = 1023
_LAST_NANOSECOND = 253_402_300_800 * 10**9


@step(COLUMNS)
def read(rows: Rows) -> Iterator[Record]:
    seen: set[int] = set()
    for chunk in in_chunks(assembled(rows)):
        for stored, facts in zip(chunk, _read_or_remark(chunk, seen), strict=True):
            facts["n"] = stored.n
            if stored.payload is None:
                facts["kind"] = "log"
            # Absent columns are quicker to insert than null ones.
            yield {column: value for column, value in facts.items() if value is not None}


def _read_or_remark(chunk: list[Stored], seen: set[int]) -> list[Record]:
    try:
        return _read(chunk, seen)
    except (ValueError, TypeError, RecursionError) as problem:
        if len(chunk) > 1:
            return [facts for stored in chunk for facts in _read_or_remark([stored], seen)]
        detail = f"A span could not be read ({problem}), so nothing in it is counted."
        return [{"kind": "other", "remarks": [_remark("unread_span", "", detail)]}]


def _read(chunk: list[Stored], seen: set[int]) -> list[Record]:
    """Each step goes over all the spans. That is far quicker than all steps for each span."""
    spans = list(map(_span, chunk))
    rows = list(map(_of_any_span, spans))
    replies = [_reply(span) if span.kind == "llm" else [] for span in spans]
    spending = list(map(_spent, spans, replies))
    messages = list(map(_add_by_kind, rows, spans, replies, spending))
    fresh: set[int] = set()
    for stored, facts, sent in zip(chunk, rows, messages, strict=True):
        if sent:
            facts["sent"], facts["first_seen"] = _numbered(stored.run_id, sent, seen, fresh)
    # Only now, since a chunk that fails is read again.
    seen |= fresh
    return rows


def _span(stored: Stored) -> Span:
    logs = [record(orjson.loads(each)) for each in stored.logs] if stored.logs else []
    return Span(record(orjson.loads(stored.payload or "{}")), logs, stored.is_top)


def _reply(span: Span) -> list[Message]:
    return content.reply_messages(span.attributes, span.events)


def _numbered(
    run_id: str, sent: list[Any], seen: set[int], fresh: set[int]
) -> tuple[list[int], str | None]:
    """The number of each message, and the new ones by number, as JSON. These join `fresh`."""
    ids, texts = [], []
    for message in sent:
        # Flattened messages are compared as they are, so that each is rebuilt only once.
        is_flat = type(message) is content.Flattened
        text = orjson.dumps(message.fields if is_flat else message)
        ids.append(id_ := hash((run_id, text)))
        if id_ not in seen and id_ not in fresh:
            fresh.add(id_)
            text = orjson.dumps(message.rebuilt()) if is_flat else text
            texts.append((id_, orjson.Fragment(text)))
    return ids, orjson.dumps(texts).decode() if texts else None


def _add_by_kind(facts: Record, span: Span, reply: list[Message], spent: Spent) -> list[Any]:
    """Adds the facts that depend on the span's kind. Returns the messages that it sent."""
    attributes = span.attributes
    kind = _kind(span, spent)
    facts["kind"] = "other" if kind in (None, "judge") else kind
    facts["is_gen_ai"] = attributes.is_gen_ai or bool(kind or spent.has_tokens)
    if kind in ("llm", "embedding", None):
        facts["remarks"] = _remarks(span, spent)
        facts["is_guess"] = (kind != span.kind and span.kind is None) or None
    # An application's own span may have a cost that has nothing to do with models.
    if kind in ("llm", "embedding") or spent.has_tokens or (spent.cost_usd and facts["is_gen_ai"]):
        facts["stated_cost_usd"] = spent.cost_usd
        facts["may_be_estimate"] = spent.may_be_estimate or None
        if spent.usage:
            facts.update(zip(_TOKENS, _counts_of(spent.usage), strict=True))

    if kind == "llm":
        reply = reply if span.kind else _reply(span)
        sent = content.sent_messages(attributes, span.events)
        if losses := _losses(span, sent, reply):
            facts["remarks"] = (facts["remarks"] or []) + losses
        facts |= _of_call(span, reply, spent)
        return sent
    if kind == "embedding":
        facts["output_tokens"] = 0 if spent.has_tokens else None
    elif kind in ("tool", "tool_part"):
        facts |= _of_tool(span)
    elif kind in ("agent", "loop") or span.is_top:
        facts["input"] = payloads.agent_input(attributes, span.events)
        facts["output"] = payloads.agent_output(attributes, span.events)
        return content.system_messages(attributes) if kind == "agent" else []
    return []


def _kind(span: Span, spent: Spent) -> Kind | None:
    """A span of no known kind is a call if it has a model and usage. A model is not enough."""
    if span.kind is None:
        if spent.has_tokens:
            is_call = bool(span.model or span.provider)
        else:
            is_call = span.model is not None and span.shows_a_request()
        if not is_call or frameworks.is_storage(span.raw):
            return None
    elif span.kind != "llm":
        return span.kind
    if not (spent.has_tokens or span.error) and frameworks.is_plumbing(span.name, span.raw):
        return "other"
    named = f"{span.model} {'' if span.kind else span.name}".lower()
    return "embedding" if "embed" in named and not (spent.usage and spent.usage.output) else "llm"


def _of_any_span(span: Span) -> Record:
    remote = span.payload.get("remote_parent")
    facts: Record = {
        "name": span.own_name,
        "span_name": span.name or None,
        "scope": span.scope,
        "party": span.party,
        "runs_in": span.langchain.agent,
        "model": span.model,
        "provider": span.provider,
        "error": span.error,
        "is_paused": span.signal == "pause",
        "remote_parent": remote if isinstance(remote, bool) else None,
    }
    if 0 < (ended_ns := number(span.payload.get("end_time_ns")) or 0) < _LAST_NANOSECOND:
        facts["ended_us"] = int(ended_ns) // 1000
    if written_by := frameworks.framework(span.scope, span.provider, span.raw, span.langchain):
        facts["framework_rank"], facts["framework"] = written_by
    if "gen_ai.agent.name" in span.raw:
        facts["agent_name"] = word(span.raw["gen_ai.agent.name"])
    resource = record(span.payload.get("resource"))
    facts |= identities(span.raw, resource)
    facts["resource_settings"] = _resource_settings(orjson.dumps(resource))
    if span.is_top:
        facts["settings"] = _settings(span.raw)
    if span.events or span.attributes.has_evaluations:
        facts["evaluations"] = evaluations(span.attributes, span.events) or None
    return facts


def _spent(span: Span, reply: list[Message]) -> Spent:
    attributes = span.attributes
    if span.kind != "llm":
        if span.kind not in _MAY_SPEND or not attributes.has(*_SPENDING):
            return _NOTHING
        return read_spent(attributes, f"{span.model} {span.provider} {span.kind}", None)
    in_reply = reply[0].usage if reply else None
    if in_reply is None and not attributes.has("usage_under"):
        in_reply = _whole_response(span).usage
    model = span.model or (reply[0].model if reply else None)
    return read_spent(attributes, f"{model} {span.provider}", in_reply)


def _whole_response(span: Span) -> Message:
    body = content.response_body(span.attributes)
    stated = (each for each in normalise([body] if body else []) if each.role == "assistant")
    return next(stated, Message("assistant"))


def _of_call(span: Span, reply: list[Message], spent: Spent) -> Record:
    attributes = span.attributes
    said = reply[0] if reply else Message("assistant")
    body = content.response_body(attributes)
    is_response = "usage" in body or "choices" in body
    response_id = attributes.word("response_id") or (word(body.get("id")) if is_response else None)
    # The provider's response knows what changes the price, which attributes seldom do.
    usage = spent.usage or Usage()
    if body:
        add_terms(usage, usage_of(body) or read_terms(body, Usage()))
    tier = attributes.word("service_tier") or usage.service_tier
    asked_tier = (attributes.word("asked_tier") or "").lower()
    return {
        "model": span.model or said.model,
        "response_id": response_id,
        "stop_reason": attributes.word("stop_reason") or said.stop_reason,
        "service_tier": tier and tier.lower(),
        "inference_geo": attributes.word("inference_geo") or usage.inference_geo,
        "cache_write_1h_tokens": usage.cache_write_1h,
        "web_searches": usage.web_searches,
        "asked_tier": asked_tier if asked_tier in _TIERS_THAT_HOLD else None,
        # LiteLLM writes each call's attributes onto the application's span, over the last one's.
        "states_last_call": "litellm.call_id" in span.raw or "hidden_params" in span.raw,
        "is_named_as_request": None if spent.usage else span.is_named_as_request(),
        "output": said.text or None,
        "asks_for_tools": bool(said.tool_calls) or None,
        "reply": packed(reply) if reply else None,
    }


def _of_tool(span: Span) -> Record:
    result = payloads.tool_result(span.attributes, span.events)
    flagged = (result.text or "error") if result.failed and not span.signal else None
    return {
        "input": payloads.tool_arguments(span.attributes, span.events),
        "output": result.text,
        "error": span.error or flagged,
        "call_id": span.attributes.word("call_id") or result.call_id,
    }


def _settings(attributes: Record) -> str | None:
    own = {key[9:]: value for key, value in attributes.items() if key.startswith("tracekit.")}
    own = frameworks.experiment(attributes) | own
    return as_text(own) if own else None


@lru_cache(maxsize=64)
def _resource_settings(resource: bytes) -> str | None:
    """Every span repeats its resource."""
    return _settings(orjson.loads(resource))


def _remarks(span: Span, spent: Spent) -> list[Record] | None:
    if not (spent.unread or spent.unexplained):
        return None
    detail = "The attribute {!r} looks like usage, but is not known, so it is not counted."
    remarks = [_remark("unread_usage", key, detail.format(key[:200])) for key in spent.unread]
    if spent.unexplained:
        detail = "The span {!r} states {:,} tokens in all, but its input and output make {:,}."
        detail = detail.format(span.name[:200], *spent.unexplained)
        remarks.append(_remark("total_differs", span.name, detail))
    return remarks


def _losses(span: Span, sent: list[Any], reply: list[Message]) -> list[Record]:
    details = {}
    if not (sent and reply) and content.is_cut_off(span.attributes):
        details["messages"] = (
            "A span's messages were cut off, so what was said and the tools asked for are not all "
            "known. Raise the exporter's limit on the length of attribute values."
        )
    for part in reply[0].unread if reply else ():
        details[part] = f"Not understood in a reply: {part[:200]!r}."
    if reply and len(reply[0].tool_calls) > _MOST_REQUESTS:
        details["tool calls"] = (
            f"Of one reply's tool requests, only {_MOST_REQUESTS:,} can count without a span."
        )
    return [_remark("unread_part", subject, detail) for subject, detail in details.items()]


def _remark(kind: str, subject: str, detail: str) -> Record:
    return {"kind": kind, "subject": subject, "detail": detail}
