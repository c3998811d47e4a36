"""Looks up two balances at once, with no SDK. Flags make it misbehave."""

import json
import os
import subprocess
import sys
import urllib.request
from pathlib import Path

FLAGS = sys.argv[1:]


def post(messages, **more):
    body = json.dumps({"model": "m", "messages": messages, **more}).encode()
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    return urllib.request.urlopen(urllib.request.Request(url, body))


said = [{"role": "user", "content": "Who is overdrawn?"}]
reply = json.load(post(said))["choices"][0]["message"]
texts = ["in credit", "overdrawn"][:: -1 if "swapped" in FLAGS else 1]
results = [
    {"role": "tool", "tool_call_id": call["id"], "content": text}
    for call, text in zip(reply["tool_calls"], texts, strict=True)
]
answer = post([*said, reply, *results[:: -1 if "reordered" in FLAGS else 1]], stream=True)
chunks = [json.loads(line[6:]) for line in answer if line.startswith(b"data: {")]
print(*(chunk["choices"][0]["delta"].get("content") or "" for chunk in chunks), sep="|")
if "chatty" in FLAGS:
    print(os.environ["BANK_KEY"], Path(".env").read_text(), os.environ["LANGSMITH_TRACING"])
if "parent" in FLAGS:
    ways = [{"process_group": 0, "env": {}}, {"start_new_session": True}]
    children = [subprocess.Popen(["/bin/sleep", "300"], **way) for way in ways]
    Path("pids.json").write_text(json.dumps([child.pid for child in children]))
