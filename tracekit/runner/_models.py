"""What the runner asks of a model, and a client for OpenAI-compatible servers."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Protocol
from urllib.parse import urlsplit

from tracekit.errors import missing_extra
from tracekit.recorder._answers import dig, objects, parsed_arguments, read_chat
from tracekit.recorder._apis import refusal_names
from tracekit.recorder._secrets import Secrets
from tracekit.runner._servers import checked_url
from tracekit.supervision._pool import require_count

Message = dict[str, Any]

MAX_TOKENS = 1024

# What providers want back with a message in the next turn: DeepSeek's and Kimi's reasoning,
# OpenRouter's, and Gemini's thought signatures, which it also puts on tool calls.
_ECHOED_FIELDS = ("reasoning_content", "reasoning_details", "extra_content")
# The reasoning models of these hosts refuse max_tokens; many other servers ignore its successor.
_NEWER_CAP_HOSTS = (".api.openai.com", ".azure.com", ".azure.us", ".azure.cn")
_OTHER_CAP = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}


@dataclass(frozen=True)
class ToolRequest:
    """A model's wish to call a tool. `arguments` stays text if the model wrote invalid JSON."""

    name: str
    arguments: object
    id: str | None = None


@dataclass(frozen=True)
class Reply:
    """A model's answer. With no `tool_calls`, `text` is the agent's final output."""

    text: str = ""
    tool_calls: Sequence[ToolRequest] = ()
    _: KW_ONLY
    stop_reason: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_input_tokens: int | None = None
    reasoning_tokens: int | None = None
    cache_write_tokens: int | None = None
    cost_usd: float | None = None
    """As the provider states it. It wins over the price list."""
    service_tier: str | None = None
    reasoning: str | None = None
    extra_fields: Mapping[str, object] = field(default_factory=dict)
    """What the provider wants back on this message in later turns."""
    extra_call_fields: Sequence[Mapping[str, object]] = ()
    """The same for each of `tool_calls`, in their order."""


class Model(Protocol):
    """Anything that answers chat messages. Concurrent trials share it."""

    name: str
    provider: str
    max_tokens: int

    def complete(self, messages: list[Message], tools: list[dict[str, Any]]) -> Reply:
        """Both arguments are in OpenAI's chat format. Any exception is a provider error."""


class ProviderError(Exception):
    """A model call failed, so the trial ends without a grade."""


class OpenAIModel:
    """The model `name` on the OpenAI-compatible server at `base_url`. Needs the `llm` extra.

    The key is read from the environment variable `api_key_env`, and is cut from whatever the
    server sends back.
    """

    provider = "openai-compatible"

    def __init__(
        self,
        name: str,
        base_url: str,
        *,
        api_key_env: str = "OPENAI_API_KEY",
        max_tokens: int = MAX_TOKENS,
        timeout_s: float = 120,
        retries: int = 2,
    ) -> None:
        try:
            import openai
        except ImportError as error:
            raise missing_extra("llm", "A real model") from error
        require_count("max_tokens", max_tokens, minimum=1)
        url = checked_url(base_url)
        key = os.environ.get(api_key_env, "").strip()
        self.name = name
        self.max_tokens = max_tokens
        self._secrets = Secrets(key, url.password)
        self._cap = OutputCap(base_url)
        self._client = openai.OpenAI(
            base_url=base_url, api_key=key or "none", timeout=timeout_s, max_retries=retries
        )

    def complete(self, messages: list[Message], tools: list[dict[str, Any]]) -> Reply:
        request = {"messages": messages, **({"tools": tools} if tools else {})}
        try:
            return read_reply(self._body(request))
        except ValueError as error:
            raise ProviderError(f"{type(error).__name__}: {error}") from None

    def _body(self, request: dict[str, Any]) -> str:
        try:
            return self._secrets.cut(self._cap.sending(self._post, request, self.max_tokens))
        except Exception as error:
            raise ProviderError(self._secrets.cut(f"{type(error).__name__}: {error}")) from None

    def _post(self, request: dict[str, Any]) -> str:
        completions = self._client.chat.completions.with_raw_response
        return str(completions.create(model=self.name, **request).http_response.text)


class OutputCap:
    """Which of its two names a server knows the output cap by."""

    def __init__(self, base_url: str) -> None:
        newer = f".{urlsplit(base_url).hostname}".endswith(_NEWER_CAP_HOSTS)
        self.name = "max_completion_tokens" if newer else "max_tokens"

    def sending(self, post: Callable[[Message], str], request: Message, tokens: int) -> str:
        """A gateway hides who is behind it, so a refusal of one name is met with the other."""
        name = self.name
        try:
            return post(request | {name: tokens})
        except Exception as error:
            if not refusal_names(error, "max_completion_tokens"):
                raise
        body = post(request | {_OTHER_CAP[name]: tokens})
        self.name = _OTHER_CAP[name]
        return body


def read_reply(text: str) -> Reply:
    """The reply in the body of a chat completion."""
    body = parsed_arguments(text)
    choices = objects(dig(body, "choices"))
    if not (isinstance(body, dict) and choices and isinstance(choices[0].get("message"), dict)):
        raise ValueError(f"the server sent no chat completion: {text[:200]}")
    answer, message = read_chat(body), choices[0]["message"]
    return Reply(
        str(answer.text),
        [ToolRequest(**call) for call in answer.tool_calls],
        stop_reason=answer.stop_reason,
        input_tokens=answer.usage.input,
        output_tokens=answer.usage.output,
        cached_input_tokens=answer.usage.cached_input,
        reasoning_tokens=answer.usage.reasoning,
        cache_write_tokens=answer.usage.cache_write,
        cost_usd=answer.usage.cost_usd,
        service_tier=answer.usage.service_tier,
        reasoning=answer.reasoning,
        extra_fields=_echoed_fields(message),
        extra_call_fields=[_echoed_fields(call) for call in objects(message.get("tool_calls"))],
    )


def _echoed_fields(holder: Message) -> Message:
    return {name: holder[name] for name in _ECHOED_FIELDS if holder.get(name) is not None}
