"""Who may talk to the server. It stands before the receiver and the pages alike."""

import base64
import hmac
import ipaddress
import re
from contextlib import suppress

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from tracekit._server.notes import WRITING_PATHS
from tracekit._server.responses import failure

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::\d+)?")


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, *, local_name: str | None, token: str | None) -> None:
        """`local_name` is what --host called the loopback address, and None beyond loopback."""
        self._app = app
        self._local_name = local_name
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._refusal(Request(scope)) or self._app)(scope, receive, send)

    def _refusal(self, request: Request) -> Response | None:
        headers = request.headers
        host = headers.get("host", "").lower()
        reads = request.method in ("GET", "HEAD")
        if not self._is_ours(host):
            return failure(request, 403, "The Host header must be localhost or a loopback address.")
        origin = headers.get("origin")
        if not reads and origin is not None and origin.lower().partition("://")[2] != host:
            return failure(request, 403, "Pages of other origins cannot write here.")
        if self._token and not hmac.compare_digest(_token_in(request, reads), self._token.encode()):
            if reads:
                advice = "Sign in with any user name, and the server's token as the password."
                challenge = 'Basic realm="tracekit"'
            else:
                advice = "Send the server's token in the header `Authorization: Bearer TOKEN`."
                challenge = "Bearer"
            return failure(request, 401, advice, {"WWW-Authenticate": challenge})
        return None

    def _is_ours(self, host: str) -> bool:
        """Any site can point its own name at 127.0.0.1. Beyond loopback the server cannot know
        its names, and the token keeps such a site out."""
        if self._local_name is None:
            return True
        found = _HOST.fullmatch(host)
        name = (found[1] or found[2]) if found else ""
        return is_loopback(name) or name == self._local_name.lower()


def _token_in(request: Request, reads: bool) -> bytes:
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return credentials.strip().encode()
    # A browser can only ask for a password. It then sends it unasked, so alone it is good for no
    # write. A note also needs the key that only a page of this server holds.
    if scheme.lower() == "basic" and (reads or request.scope["path"] in WRITING_PATHS):
        with suppress(ValueError):
            return base64.b64decode(credentials).partition(b":")[2]
    return b""
