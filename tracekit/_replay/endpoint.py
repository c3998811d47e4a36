"""An OpenAI-compatible server on loopback, for one trial of one program."""

import hmac
import json
import secrets
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPResponse
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from tracekit._replay import bodies
from tracekit._replay.keys import StreamFilter
from tracekit._replay.live import Meter, Spending, Upstream
from tracekit._replay.playback import Incomplete, Playback
from tracekit._replay.replayed_responses import ReplayedResponses
from tracekit.recorder._answers import Json, dig, objects, parsed_arguments
from tracekit.recorder._apis import CHAT, RESPONSES, Api, output_cap
from tracekit.recorder._calls import ASSUMED_OUTPUT_CAP
from tracekit.recorder._payloads import counts
from tracekit.recorder._secrets import Secrets
from tracekit.recorder._streams import EventSplitter
from tracekit.runner import Reply
from tracekit.supervision import estimate_tokens

_APIS = {api.path: api for api in (CHAT, RESPONSES)}
# No trace holds their answers, so like the program's tools they run again.
_UNRECORDED = ("/embeddings", "/moderations")
_CHUNK = 65_536


class Endpoint(ThreadingTCPServer):
    """Its address holds a random secret, which only the trial's program is told."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(
        self, playback: Playback, upstream: Upstream | None, meter: Meter, models: Iterable[str]
    ) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.prefix = f"/{secrets.token_urlsafe(24)}/v1"
        self.url = f"http://127.0.0.1:{self.server_address[1]}{self.prefix}"
        self.playback = playback
        self.upstream = upstream
        self.secrets = upstream.secrets if upstream else Secrets()
        self.meter = meter
        self.models = sorted(models)
        self.replayed = ReplayedResponses()
        self.awaited: set[object] = set()
        """Live calls that the model has not finished answering."""
        self.was_called = False
        self.problem: str | None = None
        """The first reason for which the trial is incomplete."""

    @contextmanager
    def serving(self) -> Iterator[None]:
        with self:
            threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
            try:
                yield
            finally:
                self.shutdown()

    def handle_error(self, *_: object) -> None:
        """A program may hang up at any time."""


class _Handler(BaseHTTPRequestHandler):
    server: Endpoint
    _answering = False
    _hung_up = False

    def do_GET(self) -> None:
        if (path := self._own_path()) == "/models":
            models = [{"id": name, "object": "model"} for name in self.server.models]
            self._send(200, {"object": "list", "data": models})
        elif path is not None:
            self._refuse(404, f"replay does not serve GET {path}")

    def do_POST(self) -> None:
        if (path := self._own_path()) is None:
            return
        self.server.was_called = True
        try:
            self._serve(path, self._body())
        except Exception as error:
            # Whatever went wrong here, the program must not be blamed for it.
            why = error if isinstance(error, Incomplete) else f"replay failed: {error!r}"
            self.server.problem = self.server.problem or self.server.secrets.cut(str(why))
            if not self._answering:
                self._refuse(400, self.server.problem)

    def log_message(self, *_: object) -> None:
        pass

    def _own_path(self) -> str | None:
        path, prefix = self.path.partition("?")[0], self.server.prefix
        if hmac.compare_digest(path[: len(prefix)].encode(), prefix.encode()):
            return "/" + path[len(prefix) :].strip("/")
        self._refuse(404, "not found")
        return None

    def _body(self) -> bytes:
        if "chunked" not in self.headers.get("Transfer-Encoding", ""):
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        del self.headers["Transfer-Encoding"]
        chunks = []
        while size := int(self.rfile.readline().partition(b";")[0], 16):
            chunks.append(self.rfile.read(size + 2)[:size])
        self.rfile.readline()
        return b"".join(chunks)

    def _serve(self, path: str, body: bytes) -> None:
        if self.server.problem:
            raise Incomplete(self.server.problem)
        api, request = _APIS.get(path), parsed_arguments(body.decode(errors="replace"))
        if not (api or path in _UNRECORDED) or not isinstance(request, dict):
            raise Incomplete(f"the program sent a request to {path} that replay cannot serve")
        if api is RESPONSES and (expanded := self.server.replayed.expanded(request)) is not request:
            request, body = expanded, json.dumps(expanded).encode()
        if api and (reply := self.server.playback.answer(api.prompt(request))):
            self._send_recorded(api, reply, request)
        else:
            self._forward(path, api, request, body)

    def _send_recorded(self, api: Api, reply: Reply, request: Json) -> None:
        if api is CHAT:
            whole, events = bodies.chat_completion(reply, request), bodies.chat_events
        else:
            whole, events = bodies.response(reply, request), bodies.response_events
            self.server.replayed.keep(request, whole)
        if request.get("stream"):
            self._begin(200, "text/event-stream")
            self._write(b"".join(events(whole, request)))
        else:
            self._send(200, whole)

    def _forward(self, path: str, api: Api | None, request: Json, body: bytes) -> None:
        server = self.server
        if server.upstream is None:
            raise Incomplete(f"the program called {path}, whose answers no trace holds")
        estimate = estimate_tokens(request)
        estimate += (output_cap(request) or ASSUMED_OUTPUT_CAP) if api else 0
        server.awaited.add(self)
        with (
            server.meter.call(estimate) as spending,
            server.upstream.post(path, body, dict(self.headers)) as response,
        ):
            if api and "event-stream" in response.headers.get("Content-Type", ""):
                self._relay_stream(api, response, spending)
            else:
                self._relay(api, response, spending)

    def _relay(self, api: Api | None, response: HTTPResponse, spending: Spending) -> None:
        text = self.server.secrets.cut(response.read().decode(errors="replace"))
        answer = parsed_arguments(text)
        field = "output" if api is RESPONSES else "choices"
        if not isinstance(answer, dict) or answer.get("error") or (api and field not in answer):
            raise Incomplete(f"the model's server sent no answer: {text[:200]}")
        stated = counts(total=dig(answer, "usage", "total_tokens")).get("total")
        spending.tokens = api.read(answer).tokens if api else stated
        self._send(200, answer)

    def _relay_stream(self, api: Api, response: HTTPResponse, spending: Spending) -> None:
        assembly, splitter, finished = api.assembly(), EventSplitter(), False
        stream = StreamFilter(self.server.secrets)
        self._begin(200, "text/event-stream")
        while not (assembly.ended or self._hung_up):
            chunk = response.read1(_CHUNK)
            for event in splitter.feed(chunk) if chunk else [splitter.rest()]:
                data = assembly.take(event)
                finished |= any(each.get("finish_reason") for each in objects(data.get("choices")))
                if assembly.error:
                    error = self.server.secrets.cut(assembly.error)
                    raise Incomplete(f"the model's server failed in its answer: {error[:200]}")
                if assembly.ended or not chunk:
                    spending.tokens = api.read(assembly.body()).tokens
                    self.server.awaited.discard(self)
                self._write(stream.take(event, data, is_last=assembly.ended or not chunk))
            if not chunk:
                if not (assembly.ended or finished):
                    raise Incomplete("the model's server broke off its answer")
                return
        self.server.awaited.discard(self)

    def _refuse(self, status: int, message: str) -> None:
        self._send(status, {"error": {"message": message, "type": "tracekit_replay"}})

    def _send(self, status: int, body: Json) -> None:
        encoded = json.dumps(body).encode()
        self.server.awaited.discard(self)
        self._begin(status, "application/json", len(encoded))
        self._write(encoded)

    def _begin(self, status: int, kind: str, length: int | None = None) -> None:
        self._answering = True
        self.send_response(status)
        self.send_header("Content-Type", kind)
        if length is not None:
            self.send_header("Content-Length", str(length))
        with suppress(OSError):
            self.end_headers()

    def _write(self, data: bytes) -> None:
        try:
            self.wfile.write(data)
        except OSError:
            self._hung_up = True
