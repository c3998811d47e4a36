"""The model APIs that can be recorded: where each is, and how its requests and answers read."""

from collections.abc import Callable
from typing import Any, NamedTuple

from tracekit.recorder._answers import (
    Answer,
    Json,
    dig,
    read_chat,
    read_compaction,
    read_message,
    read_response,
)
from tracekit.recorder._streams import Assembly, ChatAssembly, MessageAssembly, ResponseAssembly


class Api(NamedTuple):
    path: str
    system_field: str | None
    messages_field: str
    read: Callable[[Json], Answer]
    assembly: Callable[[], Assembly]

    def prompt(self, request: Json) -> list[Any]:
        """The request's messages in its provider's own shape, after its system prompt."""
        said = request.get(self.messages_field) or []
        messages = said if isinstance(said, list | tuple) else [{"role": "user", "content": said}]
        system = self.system_field and request.get(self.system_field)
        return [*([{"role": "system", "content": system}] if system else []), *messages]


CHAT = Api("/chat/completions", None, "messages", read_chat, ChatAssembly)
RESPONSES = Api("/responses", "instructions", "input", read_response, ResponseAssembly)
COMPACTION = RESPONSES._replace(path="/responses/compact", read=read_compaction)
MESSAGES = Api("/v1/messages", "system", "messages", read_message, MessageAssembly)


def api_at(path: str) -> Api | None:
    wanted = path.partition("?")[0]
    return next(
        (api for api in (CHAT, RESPONSES, COMPACTION, MESSAGES) if api.path == wanted), None
    )


def continues_on_server(request: Json) -> bool:
    in_thread = dig(request, "thread", "previous_message_id")
    return bool(in_thread or request.get("previous_response_id") or request.get("conversation"))


def output_cap(request: Json) -> int | None:
    caps = map(request.get, ("max_completion_tokens", "max_output_tokens", "max_tokens"))
    return next((cap for cap in caps if isinstance(cap, int) and cap > 0), None)


def refusal_names(error: Exception, parameter: str) -> bool:
    """Whether a server refused a request as invalid, in words that name `parameter`."""
    refused = getattr(error, "status_code", None) in (400, 422)
    return refused and parameter in f"{error} {getattr(error, 'body', '')}"
