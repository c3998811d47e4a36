"""A program that is recorded with one line, and replayed, through the real `openai` package."""

import os
import subprocess
import sys

import pytest
from providers import KEY, Provider, Say
from traces import rows

# Each trial is a process that imports a large library.
pytestmark = pytest.mark.slow

PROGRAM = """
import json, os, sys
import openai, tracekit

recorder = tracekit.Recorder("traces")
url, key = os.environ["OPENAI_BASE_URL"], os.environ["OPENAI_API_KEY"]
client = recorder.wrap(openai.OpenAI(base_url=url, api_key=key))

@recorder.tool
def convert(euros):
    return {"kroner": euros * 11.0}

def by_chat():
    said = [{"role": "user", "content": "What are 20 euros in kroner?"}]
    while True:
        with client.chat.completions.stream(model="m", messages=said) as stream:
            reply = stream.get_final_completion().choices[0].message
        if not reply.tool_calls:
            return reply.content
        (call,) = reply.tool_calls
        result = str(convert(**json.loads(call.function.arguments)))
        said += [reply, {"role": "tool", "tool_call_id": call.id, "content": result}]

def by_responses():
    turn = {"input": "What are 20 euros in kroner?"}
    while True:
        with client.responses.stream(model="m", instructions="Convert money.", **turn) as stream:
            reply = stream.get_final_response()
        if reply.output_text:
            return reply.output_text
        (call,) = reply.output
        result = json.dumps(convert(**json.loads(call.arguments)))
        output = {"type": "function_call_output", "call_id": call.call_id, "output": result}
        turn = {"input": [output], "previous_response_id": reply.id}

sys.exit("220" not in globals()[sys.argv[1]]())
"""


def cashier(request):
    last = (request.get("messages") or request["input"])[-1]
    if isinstance(last, str) or last.get("role") == "user":
        return Say(calls=[("c1", "convert", {"euros": 2})])
    return Say(f"It is {last.get('output') or last['content']}.")


@pytest.mark.parametrize("way", ["by_chat", "by_responses"])
def test_record_in_one_line_then_check_and_repair(load, tmp_path, monkeypatch, way):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    (tmp_path / "cashier.py").write_text(PROGRAM)
    command = [sys.executable, "cashier.py", way]
    with Provider(cashier) as provider:
        env = os.environ | {"OPENAI_BASE_URL": provider.url, "NO_PROXY": "127.0.0.1"}
        assert subprocess.run(command, env=env).returncode == 1
        store = load(tmp_path / "traces")
        ((run, event),) = rows(store, "select run_id, event_id from tool_calls")
        provider.requests.clear()
        check = store.replay(run, command, check=True)
        reply = '[{"name": "convert", "arguments": {"euros": 20}}]'
        frame = store.replay(run, command, at=event, reply=reply, trials=1, base_url=provider.url)

    assert check.select("matched", "problem").rows() == [(2, None)]
    assert frame.select("passed", "failed").rows() == [(0, 1), (1, 0)]
    # The real server never gave the held response, so it gets the whole conversation.
    for request in provider.requests:
        assert len(request.get("messages") or request["input"]) == 3
        assert "previous_response_id" not in request
    assert len(provider.requests) == 2
