"""A scripted model on loopback, behind OpenAI's chat and Responses APIs and Anthropic's."""

import gzip
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-dummy-0123456789abcdef"


@dataclass
class Say:
    """A reply of 100 input tokens, 60 of them cached, and 20 output tokens."""

    text: str = ""
    calls: list = field(default_factory=list)  # of (id, name, arguments)


@dataclass
class Raw:
    """A response as it is. A list is sent as server-sent events."""

    status: int
    body: object
    headers: dict = field(default_factory=dict)


class Provider(ThreadingHTTPServer):
    """A test sets `script(request) -> Say | Raw`."""

    def __init__(self, script=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.requests, self.compress = script, [], False
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/v1"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        super().__exit__(*exception)

    def handle_error(self, *_):
        """Clients hang up on purpose."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        request |= {"path": self.path, "authorization": self.headers["Authorization"]}
        self.server.requests.append(request)
        answer = self.server.script(request)
        if isinstance(answer, Say):
            api = self.path.partition("?")[0].rpartition("/")[2]
            whole, events = _APIS[api](answer, request)
            answer = Raw(200, events if request.get("stream") else whole)
        streamed = isinstance(answer.body, list)
        body = b"".join(map(_event, answer.body)) if streamed else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
        for name, value in answer.headers.items():
            self.send_header(name, value)
        if self.server.compress:
            self.send_header("Content-Encoding", "gzip")
            body = gzip.compress(body)
        self.end_headers()
        for start in range(0, len(body), 97):
            self.wfile.write(body[start : start + 97])

    def do_GET(self):
        self.do_POST()

    def log_message(self, *_):
        pass


def _event(data):
    if isinstance(data, str):
        return f"data: {data}\n\n".encode()
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n".encode()


def _halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def _chat(say, request):
    calls = [
        {"id": id_, "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
        for id_, name, given in say.calls
    ]
    reason = "tool_calls" if calls else "stop"
    head = {"id": "chatcmpl-1", "created": 1767225600, "model": request["model"]}
    usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
    usage["prompt_tokens_details"] = {"cached_tokens": 60}
    message = {"role": "assistant", "content": say.text or None, "tool_calls": calls or None}
    choice = {"index": 0, "message": message, "finish_reason": reason}
    deltas = [{"role": "assistant"}, *({"content": half} for half in _halves(say.text) if half)]
    for index, call in enumerate(calls):
        first, second = _halves(call["function"]["arguments"])
        opening = call | {"index": index, "function": call["function"] | {"arguments": first}}
        rest = {"index": index, "function": {"arguments": second}}
        deltas += [{"tool_calls": [opening]}, {"tool_calls": [rest]}]
    chunk = head | {"object": "chat.completion.chunk"}
    events = [chunk | {"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    events.append(chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
    if request.get("stream_options", {}).get("include_usage"):
        events.append(chunk | {"choices": [], "usage": usage})
    whole = head | {"object": "chat.completion", "choices": [choice], "usage": usage}
    return whole, [*events, "[DONE]"]


def _responses(say, request):
    part = {"type": "output_text", "text": say.text, "annotations": []}
    message = {"type": "message", "id": "msg_1", "role": "assistant", "content": [part]}
    items = [message] * bool(say.text) + [
        {"type": "function_call", "id": f"fc_{id_}", "call_id": id_, "name": name}
        | {"arguments": json.dumps(given)}
        for id_, name, given in say.calls
    ]
    usage = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
    usage["input_tokens_details"] = {"cached_tokens": 60}
    head = {"id": "resp_1", "object": "response", "created_at": 1767225600}
    head["model"] = request["model"]
    whole = head | {"status": "completed", "output": items, "usage": usage}
    events = [{"type": "response.created", "response": head | {"output": []}}]
    for index, item in enumerate(items):
        at = {"output_index": index, "item_id": item["id"], "content_index": 0}
        opening = item | {"content": []} if item is message else item
        events.append({"type": "response.output_item.added", "item": opening, **at})
        if item is message:
            events.append(
                {"type": "response.content_part.added", "part": part | {"text": ""}, **at}
            )
            events += [
                {"type": "response.output_text.delta", "delta": half, "logprobs": [], **at}
                for half in _halves(say.text)
            ]
        events.append({"type": "response.output_item.done", "item": item, **at})
    events.append({"type": "response.completed", "response": whole})
    return whole, [event | {"sequence_number": n} for n, event in enumerate(events)]


def _messages(say, request):
    blocks = [{"type": "text", "text": say.text}] * bool(say.text) + [
        {"type": "tool_use", "id": id_, "name": name, "input": given}
        for id_, name, given in say.calls
    ]
    reason = "tool_use" if say.calls else "end_turn"
    usage = {"input_tokens": 30, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 10}
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": request["model"]}
    start = head | {"content": [], "usage": usage | {"output_tokens": 1}}
    events = [{"type": "message_start", "message": start}]
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            empty, kind, name, text = {"text": ""}, "text_delta", "text", block["text"]
        else:
            empty, kind, name = {"input": {}}, "input_json_delta", "partial_json"
            text = json.dumps(block["input"])
        events += [
            {"type": "content_block_start", "index": index, "content_block": block | empty},
            *(
                {"type": "content_block_delta", "index": index, "delta": {"type": kind, name: half}}
                for half in _halves(text)
            ),
            {"type": "content_block_stop", "index": index},
        ]
    events += [
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 20}},
        {"type": "message_stop"},
    ]
    whole = head | {
        "content": blocks,
        "stop_reason": reason,
        "usage": usage | {"output_tokens": 20},
    }
    return whole, events


_APIS = {"completions": _chat, "responses": _responses, "messages": _messages}
