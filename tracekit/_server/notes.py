"""Takes a reader's notes from the server's own pages, and from nowhere else."""

import asyncio
import hmac
import json
from collections.abc import Callable, Sequence
from functools import partial

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from tracekit._events import as_text
from tracekit.errors import StoreBusyError, TracekitError

# Each is a `writing_route`, so the guard lets a signed-in browser reach it.
WRITING_PATHS = NOTES_PATH, REVIEWS_PATH = "/notes", "/reviews"

NOTE_FIELDS = ("run", "text", "tag", "event", "verdict", "withdraw", "turn", "note_id")
_MOST_BYTES = 200_000


def writing_route(
    path: str, key: str | None, write: Callable[..., None], fields: Sequence[str]
) -> Route:
    """The first of the `fields` is required.

    `key` is written into each page, where no other site can read it. None takes nothing.
    """
    # A note is checked against the run's other notes before it is written.
    one_at_a_time = asyncio.Lock()

    async def respond(request: Request) -> Response:
        if key is None:
            return _refusal(403, "This server is read-only.")
        if not hmac.compare_digest(
            request.headers.get("x-tracekit-key", "").encode(), key.encode()
        ):
            return _refusal(403, "Only this server's own pages can write notes. Reload the page.")
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _MOST_BYTES:
                return _refusal(413, "The note is too long.")
        try:
            async with one_at_a_time:
                await run_in_threadpool(partial(write, **_fields(body, fields)))
        except TracekitError as problem:
            return _refusal(503 if isinstance(problem, StoreBusyError) else 400, str(problem))
        return Response(status_code=204)

    return Route(path, respond, methods=["POST"])


def _fields(body: bytes, fields: Sequence[str]) -> dict[str, str]:
    try:
        sent = json.loads(body)
    except (ValueError, RecursionError):
        sent = None
    if not (
        isinstance(sent, dict)
        and fields[0] in sent
        and all(name in fields and isinstance(value, str) for name, value in sent.items())
    ):
        raise TracekitError(f"A note is a JSON object of texts: {', '.join(fields)}.")
    return {name: as_text(value) for name, value in sent.items()}


def _refusal(status: int, message: str) -> Response:
    return PlainTextResponse(as_text(message), status, {"X-Content-Type-Options": "nosniff"})
