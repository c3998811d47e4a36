import json
import os
import signal
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from recorded import payloads, read

KEY = "sk-test-0123456789abcdef"
COMMAND = [sys.executable, "-c", "from tracekit._cli import main; main()", "run"]


def start(out, *arguments):
    return subprocess.Popen(
        [*COMMAND, "--out", out, *arguments],
        env=os.environ | {"OPENAI_API_KEY": KEY, "NO_PROXY": "127.0.0.1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def run(out, *arguments):
    process = start(out, *arguments)
    stdout, stderr = process.communicate(timeout=60)
    return process.returncode, stdout, stderr


def traces(folder, **options):
    return [read(path, **options) for path in sorted(folder.glob("*.jsonl"))]


@pytest.fixture
def server():
    """An OpenAI-compatible server on loopback; a test sets `answer(request) -> (status, body)`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            served.requests.append(request | {"authorization": self.headers["Authorization"]})
            status, body = served.answer(request)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.requests = []
        served.flags = [
            *["--model", "tiny", "--base-url", f"http://127.0.0.1:{served.server_port}/v1"],
            *["-a", "single_agent", "-t", "task_01", "--trials", "1"],
        ]
        threading.Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
        yield served
        served.shutdown()


def completion(text=None, **arguments):
    function = {"name": "update_ticket", "arguments": json.dumps(arguments)}
    calls = [{"id": "c1", "type": "function", "function": function}] if arguments else None
    message = {"role": "assistant", "content": text, "tool_calls": calls}
    usage = {"prompt_tokens": 90, "completion_tokens": 10}
    usage["prompt_tokens_details"] = {"cached_tokens": 64}
    return 200, {"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}


def test_the_default_sweep_is_four_architectures_on_two_tasks(tmp_path):
    flags = ["--omit-rate", "--false-claim-rate", "--provider-error-rate", "--tool-error-rate"]
    code, stdout, stderr = run(tmp_path, *[f"{flag}=0" for flag in flags])

    assert code == 0
    assert stdout == f"24 simulated runs in {tmp_path}: 21 passed, 3 failed, 0 incomplete.\n"
    assert "24/24 trials" in stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "tiny"], "both --model and --base-url"),
        (["--model", "tiny", "--base-url", "127.0.0.1:1"], "must look like"),
        (["--omit-rate", "15"], "from 0 to 1"),
        (["-a", "single_agent,swarm"], "no architecture 'swarm'"),
    ],
)
def test_mistakes_exit_2_with_the_fix(cli, tmp_path, arguments, message):
    result = cli("run", "--out", tmp_path, *arguments, status=2)

    assert result.stdout == ""
    assert message in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_is_an_operator_kill_that_keeps_finished_trials(tmp_path, server, number):
    def answer(_request):
        if len(server.requests) < 3:
            return completion("Nothing to do.")
        process.send_signal(number)
        deadline = time.monotonic() + 10
        while time.monotonic() < deadline and not any(
            '"kill"' in path.read_text() for path in tmp_path.iterdir()
        ):
            time.sleep(0.01)
        return completion(ticket_id=312, status="escalated")

    server.answer = answer
    process = start(tmp_path, *server.flags, "--trials", "50", "--concurrency", "1")
    _, stderr = process.communicate(timeout=60)

    assert (process.returncode, len(server.requests)) == (130, 3)
    assert "finished trials are kept" in stderr
    *finished, cut = traces(tmp_path)
    assert [len(payloads(events, "grade")) for events in (*finished, cut)] == [1, 1, 0]
    assert payloads(cut, "kill") == [{"by": "operator", "reason": f"interrupted by {number.name}"}]
    assert [settled["tokens"] for settled in payloads(cut, "budget_settle")] == [100]
    assert not payloads(cut, "tool_call")


@pytest.mark.slow
def test_a_real_model_drives_the_real_tools(tmp_path, server):
    server.answer = lambda request: (
        completion(f"Done, with {KEY}")
        if request["messages"][-1]["role"] == "tool"
        else completion(ticket_id=312, status="escalated", tier="enterprise")
    )

    code, stdout, _ = run(tmp_path, *server.flags, "--max-tokens", "5000")

    assert (code, stdout) == (0, f"1 tiny run in {tmp_path}: 1 passed, 0 failed, 0 incomplete.\n")
    first, second = server.requests
    assert (first["authorization"], first["max_tokens"]) == (f"Bearer {KEY}", 5000)
    assert len(first["tools"]) == 3
    assert second["messages"][-1]["tool_call_id"] == "c1"
    (events,) = traces(tmp_path)
    usage = {"input": 90, "output": 10, "cached_input": 64}
    assert [response["usage"] for response in payloads(events, "llm_response")] == [usage] * 2
    assert all(5100 < held["tokens"] < 6000 for held in payloads(events, "budget_reserve"))
    assert KEY not in json.dumps(events)


@pytest.mark.slow
def test_a_model_that_repeats_itself_meets_the_step_cap(tmp_path, server):
    server.answer = lambda _: completion(ticket_id=312, status="open")

    code, stdout, _ = run(tmp_path, *server.flags, "--max-steps", "3")

    assert (code, len(server.requests)) == (0, 3)
    assert "1 failed" in stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    "answer", [(401, {"error": {"message": f"Bad key {KEY} \x1b[2J"}}), (200, {"key": KEY})]
)
def test_a_servers_error_is_reported_without_the_key(tmp_path, server, answer):
    server.answer = lambda _: answer

    code, stdout, stderr = run(tmp_path, *server.flags)

    (events,) = traces(tmp_path)
    assert (code, payloads(events, "grade")) == (2, [])
    assert "provider error" in stderr
    assert "\x1b" not in stdout
    assert KEY[:12] not in json.dumps(events) + stdout + stderr
