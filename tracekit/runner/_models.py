"""What the runner asks of a model, and a client for OpenAI-compatible servers."""

import json
import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Protocol
from urllib.parse import urlsplit

from tracekit._events import encode
from tracekit.errors import TracekitError, missing_extra
from tracekit.supervision._pool import require_count

Message = dict[str, Any]

# Anything shorter is a placeholder for a local server, and replacing it would mangle plain words.
_SHORTEST_SECRET = 8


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
        max_tokens: int = 1024,
        timeout_s: float = 120,
        retries: int = 2,
    ) -> None:
        try:
            import openai
        except ImportError as error:
            raise missing_extra("llm", "A real model") from error
        require_count("max_tokens", max_tokens, minimum=1)
        try:
            url = urlsplit(base_url)
            valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise TracekitError("The base URL must look like http://127.0.0.1:8080/v1.")
        key = os.environ.get(api_key_env, "").strip()
        self.name = name
        self.max_tokens = max_tokens
        self._secrets = [s for s in (key, url.password) if s and len(s) >= _SHORTEST_SECRET]
        # OpenAI's newer models refuse max_tokens; many other servers ignore its successor.
        is_openai = url.hostname == "api.openai.com"
        self._cap: Any = {"max_completion_tokens" if is_openai else "max_tokens": max_tokens}
        self._client = openai.OpenAI(
            base_url=base_url, api_key=key or "none", timeout=timeout_s, max_retries=retries
        )

    def complete(self, messages: list[Message], tools: list[dict[str, Any]]) -> Reply:
        request: Any = {"messages": messages, **self._cap, **({"tools": tools} if tools else {})}
        try:
            return self._read(self._client.chat.completions.create(model=self.name, **request))
        except Exception as error:
            raise ProviderError(self._redact(f"{type(error).__name__}: {error}")) from None

    def _read(self, completion: Any) -> Reply:
        if not getattr(completion, "choices", None):
            excerpt = self._redact(str(completion))[:200]
            raise ValueError(f"the server sent no chat completion: {excerpt}")
        choice, usage = completion.choices[0], completion.usage
        return Reply(
            self._redact(choice.message.content or ""),
            [self._read_call(call) for call in choice.message.tool_calls or ()],
            stop_reason=choice.finish_reason,
            input_tokens=_dig(usage, "prompt_tokens"),
            output_tokens=_dig(usage, "completion_tokens"),
            cached_input_tokens=_dig(usage, "prompt_tokens_details", "cached_tokens"),
            reasoning_tokens=_dig(usage, "completion_tokens_details", "reasoning_tokens"),
        )

    def _read_call(self, call: Any) -> ToolRequest:
        sent = call.function.arguments or "{}"
        text = self._redact(sent if isinstance(sent, str) else encode(sent).decode())
        try:
            arguments = json.loads(text)
        except ValueError:
            arguments = text
        return ToolRequest(self._redact(call.function.name), arguments, call.id)

    def _redact(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[redacted]")
        return text


def _dig(value: Any, *names: str) -> Any:
    for name in names:
        value = getattr(value, name, None)
    return value
