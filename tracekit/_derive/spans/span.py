"""One stored span with its log records, and what it says that it is."""

import re
from http import HTTPStatus

from tracekit._derive.spans import frameworks
from tracekit._derive.spans.attributes import Attributes
from tracekit._derive.spans.content import Event
from tracekit._derive.spans.conventions import Kind, named_kind
from tracekit._derive.spans.values import Record, as_text, parsed, record
from tracekit.formats.fields import objects

# Events that only carry attributes which were too large or too private for the span.
_CARRIERS = (
    "gen_ai.client.inference.operation.details",
    "gen_ai.content.prompt",
    "gen_ai.content.completion",
)
_NAME_OF_A_REQUEST = re.compile(
    r"chat|complet|generat|llm|messages|responses|converse|predict|inference", re.IGNORECASE
)
_HTTP_KEYS = ("http.request.method", "http.method", "http.route")
_HTTP_FAULTS = {
    str(int(each)): f"HTTP {int(each)} {each.phrase}" for each in HTTPStatus if each >= 400
}


class Span:
    def __init__(self, payload: Record, logs: list[Record], is_top: bool) -> None:
        self.payload = payload
        self.is_top = is_top
        self.name = as_text(payload.get("name")) or ""
        self.scope = as_text(record(payload.get("scope")).get("name")) or ""
        raw = record(payload.get("attributes"))
        events = objects(payload["events"]) + logs if "events" in payload else logs
        self.events = list(map(_event, events)) if events else []
        # Logfire and early Pydantic AI keep their events in one attribute.
        if "events" in raw:
            self.events += [(str(e.get("event.name")), e) for e in objects(parsed(raw["events"]))]
        for name, fields in self.events:
            if name in _CARRIERS:
                raw = fields | raw
        self.raw = raw
        self.attributes = Attributes(raw)
        self.model = self.attributes.word("model")
        self.provider = self.attributes.word("provider")
        self.langchain = frameworks.langchain_metadata(raw)
        self.error, self.signal = self._ending()
        stated = self.attributes.stated_kinds()
        self.kind, self.own_name = self._declared(stated)
        self.party = self._party(stated)

    def shows_a_request(self) -> bool:
        """For a span that names a model, and has neither a kind nor usage."""
        if any(key in self.raw for key in _HTTP_KEYS) or self.payload.get("kind") == "SERVER":
            return False
        if self.attributes.values("sent", "replied", "stop_reason"):
            return True
        if self.error and "gen_ai.operation.name" in self.raw:
            return True
        is_client = self.payload.get("kind") == "CLIENT" and self.provider is not None
        has_sign = is_client or self.error or self.attributes.word("response_id")
        return bool(has_sign) and self.is_named_as_request()

    def is_named_as_request(self) -> bool:
        """A path in the name, as in `auth /v1/chat/completions`, says nothing."""
        name = self.name.partition(" /")[0]
        return bool(_NAME_OF_A_REQUEST.search(name) or (self.model and self.model in name))

    def _declared(self, stated: list[Kind]) -> tuple[Kind | None, str | None]:
        """The kind that the span gives itself, and the name of its tool or agent."""
        if stated == ["llm"]:
            return "llm", None
        # Logfire names a span by the template of its message.
        by_name, name = named_kind(as_text(self.raw.get("logfire.msg")) or self.name)
        if by_name == "llm" and self.model is None and not self.attributes.has("sent"):
            by_name = None
        if "judge" in stated:
            return "llm" if "llm" in stated else "judge", None
        kind = stated[0] if stated else by_name or self._marked_kind()
        if kind == "tool":
            name = self.attributes.word("tool_name") or name
            return frameworks.corrected_tool(self.name, name, self.scope)
        if kind in ("agent", "loop"):
            if frameworks.is_langchain_step(self.name, self.langchain):
                return "other", None
            name = self.attributes.word("agent_name") or name
            return kind, name or frameworks.agent_name_in(self.name)
        return kind, name if kind == "handoff" else None

    def _marked_kind(self) -> Kind | None:
        kind: Kind | None = next((kind for _, kind in self.attributes.keys("marks")), None)
        # An evaluation's name on the top span is a result about the run.
        return None if kind == "judge" and self.is_top else kind

    def _party(self, stated: list[Kind]) -> str | None:
        """Whose work this span and all below it is, if not the agents'."""
        if (party := self.raw.get("tracekit.party")) in ("judge", "user"):
            return str(party)
        # With a score, it is the call that was evaluated.
        evaluates = "gen_ai.evaluation.name" in self.raw and not any(
            key.startswith("gen_ai.evaluation.score") for key in self.raw
        )
        is_judge = self.kind == "judge" or "judge" in stated or (self.kind == "llm" and evaluates)
        return "judge" if is_judge else None

    def _ending(self) -> tuple[str | None, str | None]:
        """The span's error, or else the signal that only looks like one."""
        failed = self.payload.get("status") == "ERROR" or self.raw.get("error.type") is not None
        if not (failed or self.attributes.reports_failure()):
            return None, None
        error_type = as_text(self.raw.get("error.type"))
        raised = next((f for name, f in reversed(self.events) if name == "exception"), {})
        kind, text = as_text(raised.get("exception.type")), as_text(raised.get("exception.message"))
        stated = [self.payload.get("status_message"), *self.attributes.values("error")]
        message = as_text(next(filter(None, stated), None))
        if signal := frameworks.signal(kind, error_type, message):
            return None, signal
        status = self.raw.get("http.response.status_code") or self.raw.get("http.status_code")
        unworded = error_type or _HTTP_FAULTS.get(str(status), "error")
        return message or ": ".join(filter(None, (kind, text))) or unworded, None


def _event(event: Record) -> Event:
    fields = record(event.get("attributes"))
    body = event.get("body", fields.get("gen_ai.event.content"))
    if body is not None:
        body = parsed(body)
        fields = fields | (body if isinstance(body, dict) else {"content": body})
    return str(event.get("name") or fields.get("event.name")), fields
