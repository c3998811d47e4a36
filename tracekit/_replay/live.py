"""The calls that really reach a model: where they go, and what they may spend."""

import http.client
import os
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass

from tracekit._replay.playback import Incomplete
from tracekit.errors import TracekitError
from tracekit.recorder._secrets import Secrets
from tracekit.runner._servers import checked_url
from tracekit.supervision import BudgetExhausted, TokenPool

# What the program gets in place of the key, so that it can neither log it nor spend it elsewhere.
PLACEHOLDER_KEY = "tracekit-replay"
_OUR_HEADERS = {
    "host",
    "connection",
    "content-length",
    "accept-encoding",
    "authorization",
    "expect",
}
_LONGEST_ERROR = 64_000


class UpstreamError(Incomplete):
    def __init__(self, message: str, status_code: int | None = None, body: str = "") -> None:
        super().__init__(message)
        self.status_code = status_code
        self.body = body


class Upstream:
    """The server at `base_url` and no other: it follows no redirect, and uses no proxy."""

    def __init__(self, base_url: str, api_key_env: str, timeout_s: float) -> None:
        self._url = checked_url(base_url)
        self.key_name = api_key_env
        self._key = os.environ.get(api_key_env, "").strip()
        self._timeout_s = timeout_s
        self.base_url = base_url
        self.secrets = Secrets(self._key)
        if self._url.username or self._url.password:
            raise TracekitError(f"--base-url cannot hold a password. Put the key in {api_key_env}.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise TracekitError(f"{api_key_env} holds characters that a key cannot have.")

    @contextmanager
    def post(
        self, path: str, body: bytes, headers: Mapping[str, str]
    ) -> Iterator[http.client.HTTPResponse]:
        url = self._url
        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        target = url.path.rstrip("/") + path + (f"?{url.query}" if url.query else "")
        try:
            with closing(kind(url.netloc, timeout=self._timeout_s)) as connection:
                connection.request("POST", target, body, self._headers(headers))
                with connection.getresponse() as response:
                    if response.status != 200:
                        raise self._refusal(response)
                    yield response
        except (OSError, http.client.HTTPException) as error:
            # An invalid URL's message would quote its query, which may hold a key.
            why = error if isinstance(error, OSError) else type(error).__name__
            raise UpstreamError(f"the call to the model's server failed: {why}") from None

    def _headers(self, own: Mapping[str, str]) -> dict[str, str]:
        """A key of the program's own goes on as it came."""
        headers = {name.lower(): value for name, value in own.items()}
        key = headers.get("authorization", "").removeprefix("Bearer").strip()
        key = self._key if key in ("", PLACEHOLDER_KEY) else key
        self.secrets.add(key)
        kept = {
            name: self._key if value == PLACEHOLDER_KEY else value
            for name, value in headers.items()
            if name not in _OUR_HEADERS
        }
        authorization = {"authorization": f"Bearer {key}"} if key else {}
        return kept | {"content-type": "application/json"} | authorization

    def _refusal(self, response: http.client.HTTPResponse) -> UpstreamError:
        body = self.secrets.cut(response.read(_LONGEST_ERROR).decode(errors="replace"))
        hint = f" (is its key in {self.key_name}?)" if response.status in (401, 403) else ""
        message = f"the model's server answered {response.status}{hint}: {body[:200]}"
        return UpstreamError(message, response.status, body)


@dataclass
class Spending:
    """A live call in flight. Set `tokens` to what it cost, if that is known."""

    tokens: int | None = None


class Meter:
    """Counts one arm's live calls, which draw on the pool that both arms share."""

    def __init__(self, pool: TokenPool, arm: str) -> None:
        self._pool = pool
        self._arm = arm
        self._calls: list[Spending] = []
        self.exhausted = False

    @property
    def calls(self) -> int:
        return len(self._calls)

    @property
    def tokens(self) -> int | None:
        known = [call.tokens for call in self._calls if call.tokens is not None]
        return sum(known) if len(known) == len(self._calls) else None

    @contextmanager
    def call(self, estimate: int) -> Iterator[Spending]:
        try:
            reservation = self._pool.reserve(self._arm, estimate)
        except BudgetExhausted as stop:
            self.exhausted = True
            raise Incomplete(
                f"--pool is spent: a live call needs up to {estimate:,} tokens, "
                f"and {max(0, stop.remaining):,} are left"
            ) from None
        self._calls.append(spending := Spending())
        try:
            yield spending
        except UpstreamError as error:
            if error.status_code:
                spending.tokens = 0
            raise
        finally:
            self._pool.settle(reservation, estimate if spending.tokens is None else spending.tokens)
