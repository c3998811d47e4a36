"""Small traces written by hand, without the recorder, and ways to compare stores."""

import json
from pathlib import Path

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "sample_traces"
START = 1_767_225_600  # 2026-01-01T00:00:00Z


class Trace(list):
    """A run's events, one second apart. Each method returns the id of the event that it opens."""

    def __init__(self, run_id="r1", prompt="Do the task.", **start):
        self.run_id = run_id
        start = {"architecture": "solo", "task": "t1", "task_prompt": prompt} | start
        self.root = self.add("run_start", None, **start)

    def add(self, event_type, parent, **payload):
        event_id = f"e{len(self)}"
        self.append(
            {
                "event_id": event_id,
                "parent_event_id": parent,
                "timestamp": START + len(self),
                "event_type": event_type,
                "payload": payload,
                "metadata": {"run_id": self.run_id},
            }
        )
        return event_id

    def agent(self, name=None, parent=None, **payload):
        return self.add("agent_start", parent or self.root, name=name, **payload)

    def finish(self, agent, output="Done."):
        return self.add("agent_finish", agent, final_output=output)

    def llm(self, agent, input=10, output=5, text="", model="m", error=None, **usage):
        call = self.add("llm_call", agent, model=model, messages=[])
        if error:
            self.add("error", call, error_type="APIError", message=error)
        else:
            usage = None if input is None else {"input": input, "output": output, **usage}
            self.add("llm_response", call, text=text, usage=usage)
        return call

    def tool(self, agent, name, arguments=None, result="ok", error=False):
        call = self.add("tool_call", agent, tool_name=name, arguments=arguments or {})
        self.add("tool_result", call, tool_name=name, result=result, error=error)
        return call

    def worker(self, agent, name, instruction="Do your part.", **payload):
        call = self.add("tool_call", agent, tool_name=f"ask_{name}", role="supervisor_delegation")
        return self.add("worker_start", call, worker=name, instruction=instruction, **payload)

    def report_back(self, worker, result="Done."):
        finish = self.add("worker_finish", worker, result=result)
        self.add("tool_result", self[int(worker[1:])]["parent_event_id"], result=result)
        return finish

    def grade(self, passed, **payload):
        return self.add("grade", self.root, passed=passed, **payload)


def simple_run(run_id="r1", passed=True, **start):
    """One agent, one model call of 10 + 5 tokens, one tool call; ungraded if `passed` is None."""
    trace = Trace(run_id, **start)
    agent = trace.agent("solo")
    trace.llm(agent)
    trace.tool(agent, "lookup", {"id": 1})
    trace.finish(agent)
    if passed is not None:
        trace.grade(passed)
    return trace


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def write(path, content):
    """Bytes and text are written as they are, and anything else as indented JSON."""
    if not isinstance(content, str | bytes):
        content = json.dumps(content, indent=1)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_jsonl(path, records):
    return write(path, jsonl(records))


def rows(store, query):
    return store.sql(query).rows()


def snapshot(store, leave_out=("source", "line")):
    """Every public view's rows, in an order that does not depend on how they were stored."""
    views = "select view_name from duckdb_views() where comment is not null and not internal"
    # One query, since each opens the store, and an earlier release's export is then derived again.
    lists = [f"(select list(_row) from {view} as _row) as {view}" for (view,) in rows(store, views)]
    taken = {}
    for view, found in store.sql(f"select {', '.join(lists)}").row(0, named=True).items():
        kept = (tuple(row[name] for name in row if name not in leave_out) for row in found or ())
        taken[view] = sorted(kept, key=repr)
    assert "runs" in taken
    return taken
