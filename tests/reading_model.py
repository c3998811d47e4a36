"""A scripted model for `ask`, and runs for it to read."""

import json

from providers import Raw, Say
from traces import Trace

GIVES_UP = "I **cannot** finish\nthis, so I give up."


def run(run_id, said="All done.", passed=True, result="ok", **start):
    trace = Trace(run_id, prompt=f"Please handle case {run_id}.", **start)
    agent = trace.agent(start.get("architecture", "solo"))
    trace.tool(agent, "lookup", {"id": 1}, result)
    trace.llm(agent, text=said)
    trace.finish(agent, said)
    if passed is not None:
        trace.grade(passed, reason=None if passed else "The total is wrong.")
    return trace


def text_of(request):
    return "\n".join(message["content"] for message in request["messages"])


def says(answer, quote="", reason="It shows.", **more):
    return Say(json.dumps({"answer": answer, "quote": quote, "reason": reason, **more}))


def careful(request):
    gave_up = "I give up" in text_of(request)
    return says("yes", "I cannot finish this, so I give up.") if gave_up else says("no")


def completion(content, finish_reason="stop", **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 1000, "completion_tokens": 100}
    return Raw(200, {"choices": [choice], "usage": usage})


def batch_results(requests, script):
    """As a provider returns them: in another order."""
    lines = [json.loads(line) for line in requests.read_text().splitlines()]
    results = [
        {
            "custom_id": line["custom_id"],
            "response": {"status_code": 200, "body": completion(script(line["body"]).text).body},
            "error": None,
        }
        for line in reversed(lines)
    ]
    return "".join(json.dumps(result) + "\n" for result in results)
