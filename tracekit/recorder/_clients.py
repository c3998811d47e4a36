"""Records the model calls of an `openai` or `anthropic` client.

Both SDKs send everything through the client's `request` method, once a call however often it is
retried. One hook there covers `create`, `parse`, `stream`, raw responses and the beta APIs.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tracekit.errors import TracekitError
from tracekit.recorder._answers import Json
from tracekit.recorder._apis import (
    CHAT,
    RESPONSES,
    Api,
    api_at,
    continues_on_server,
    output_cap,
    refusal_names,
)
from tracekit.recorder._background import fetch_of
from tracekit.recorder._handles import LlmCall
from tracekit.recorder._tap import Tap

Begin = Callable[..., LlmCall]

_PROVIDERS = {".openai.com": "openai", ".anthropic.com": "anthropic", ".azure.com": "azure"}
_NOT_GIVEN = ("Omit", "NotGiven")


def wrap(client: Any, begin: Begin, provider: str | None, waiting: dict[str, LlmCall]) -> None:
    if not {"openai", "anthropic"} & {c.__module__.split(".")[0] for c in type(client).__mro__}:
        raise TracekitError(
            f"wrap takes a client of the openai or anthropic package, not {type(client).__name__}. "
            "Record other clients' calls with `recorder.llm_call`."
        )
    # Wrapping again replaces the hook, so no call is recorded twice.
    send = getattr(client.request, "_unrecorded", client.request)
    host = f".{client.base_url.host}"
    known = next((name for suffix, name in _PROVIDERS.items() if host.endswith(suffix)), None)
    keys = [getattr(client, name, None) for name in ("api_key", "auth_token")]
    hook = _Hook(send, functools.partial(begin, keys=keys, provider=provider or known), waiting)
    # Not by `request` itself, around which another library may have put a plain function.
    is_async = hasattr(client, "__aenter__")
    client.request = functools.partial(hook.request_async if is_async else hook.request)
    client.request._unrecorded = send

    def copy(*args: object, **options: object) -> object:
        twin = type(client).copy(client, *args, **options)
        wrap(twin, begin, provider, waiting)
        return twin

    client.copy = client.with_options = copy


class _Hook:
    def __init__(self, send: Any, begin: Begin, waiting: dict[str, LlmCall]) -> None:
        self._send = send
        self._waiting = waiting
        self._begin = begin
        self._may_ask_for_usage = True

    def request(self, cast_to: object, options: Any, **settings: object) -> object:
        if not (exchange := self._exchange(options)):
            return self._send(cast_to, options, **settings)
        with exchange.failing():
            try:
                result = self._send(cast_to, options, **settings)
            except Exception as error:
                if not self._drop_usage_option(exchange, error):
                    raise
                result = self._send(cast_to, options, **settings)
        return exchange.received(result)

    async def request_async(self, cast_to: object, options: Any, **settings: object) -> object:
        if not (exchange := self._exchange(options)):
            return await self._send(cast_to, options, **settings)
        with exchange.failing():
            try:
                result = await self._send(cast_to, options, **settings)
            except Exception as error:
                if not self._drop_usage_option(exchange, error):
                    raise
                result = await self._send(cast_to, options, **settings)
        return exchange.received(result)

    def _exchange(self, options: Any) -> "_Exchange | None":
        if self._waiting and (fetch := fetch_of(options.url, self._waiting)):
            streamed = (options.params or {}).get("stream") is True
            return _Exchange(RESPONSES, options, fetch, streamed=streamed)
        api = api_at(options.url) if options.method.lower() == "post" else None
        if api is None or not isinstance(options.json_data, dict):
            return None
        body: Json = {
            name: list(value) if isinstance(value, Iterator) else value
            for name, value in options.json_data.items()
        }
        options.json_data = body
        request = {
            name: value
            for name, value in {**body, **(options.extra_json or {})}.items()
            if type(value).__name__ not in _NOT_GIVEN
        }
        call = self._begin(
            api.prompt(request),
            messages_are="new" if continues_on_server(request) else "history",
            model=request.get("model"),
            tools=request.get("tools"),
            max_tokens=output_cap(request),
        )
        streamed = bool(request.get("stream"))
        exchange = _Exchange(api, options, call, streamed=streamed)
        if self._may_ask_for_usage and api is CHAT and streamed and "stream_options" not in request:
            exchange.asked_for_usage, body["stream_options"] = True, {"include_usage": True}
        return exchange

    def _drop_usage_option(self, exchange: "_Exchange", error: Exception) -> bool:
        """A server that refuses what only the recorder asked for gets the caller's own request."""
        if not (exchange.asked_for_usage and refusal_names(error, "stream_options")):
            return False
        self._may_ask_for_usage = exchange.asked_for_usage = False
        del exchange.body["stream_options"]
        return True


class _Exchange:
    """One request and its answer."""

    def __init__(self, api: Api, options: Any, call: LlmCall, *, streamed: bool) -> None:
        self.body = options.json_data
        self.asked_for_usage = False
        self._api = api
        self._call = call
        self._streamed = streamed
        if callable(parse := options.post_parser):
            # An answer that does not fit the caller's type was still given, and paid for.
            options.post_parser = lambda answer: parse(self._parsed(answer))

    @contextmanager
    def failing(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._call._close(error)
            raise

    def received(self, result: Any) -> object:
        response = getattr(result, "http_response", None) or getattr(result, "response", None)
        if not hasattr(response, "iter_bytes"):
            return self._parsed(result)
        tap = Tap(self._call, self._api, streamed=self._streamed, hide_usage=self.asked_for_usage)
        tap.attach(response)
        return result

    def _parsed(self, answer: Any) -> object:
        if not self._call._ended and not (self._streamed and hasattr(answer, "response")):
            body = answer.to_dict(warnings=False) if hasattr(answer, "to_dict") else {}
            self._call._answer(self._api.read(body))
        return answer
