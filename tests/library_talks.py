"""Short support conversations at a lending library, with references and graders' checks."""

from new_stores import empty_file
from traces import Trace, write_jsonl

MEMBER = {"member_id": "M-17", "name": "Ada", "branch": "north", "loans": ["L-204", "L-305"]}
LOAN = {"loan_id": "L-204", "title": "Emma", "branch": "north", "weeks": 2, "state": "out"}


class Talk(Trace):
    """One agent and its user. `at` holds the event ids of the steps that were given a `mark`."""

    def __init__(self, run_id, prompt="I am member M-17. Please help with my loans.", **start):
        super().__init__(run_id, prompt, **{"task": run_id} | start)
        self.clerk = self.agent("clerk")
        self.at = {}
        self._unsent = []
        self._answer = ""

    def hears(self, text):
        self._unsent.append({"role": "user", "content": text})
        return self

    def says(self, text, mark=None, **response):
        call = self.add("llm_call", self.clerk, messages=self._unsent, messages_are="new")
        self.add("llm_response", call, text=text, **response)
        self._unsent, self._answer, self.at[mark] = [], text, call
        return self

    def calls(self, tool, result="ok", mark=None, error=False, **arguments):
        self.says(None)
        self.at[mark] = self.tool(self.clerk, tool, arguments, result, error)
        return self

    def user_calls(self, tool, result="ok", mark=None, **arguments):
        self.at[mark] = self.add(
            "side_tool_call",
            self.root,
            party="user",
            tool_name=tool,
            arguments=arguments,
            result=result,
        )
        return self

    def expects(self, *actions, **reference):
        self.add("reference", self.root, actions=list(actions), **reference)
        return self

    def ends(self, passed=False, *checks, **grade):
        self.finish(self.clerk, self._answer)
        if passed is not None:
            self.grade(passed, checks=list(checks) or None, **grade)
        return self


def action(tool, by=None, compare=None, changes=None, **arguments):
    return {"tool": tool, "arguments": arguments, "by": by, "compare": compare, "changes": changes}


def check(kind, name, passed=False, **rest):
    return {"kind": kind, "name": name, "passed": passed, **rest}


def store_of(folder, traces, **options):
    store = empty_file(folder / "store.duckdb")
    path = write_jsonl(folder / "runs.jsonl", [event for trace in traces for event in trace])
    result = store.ingest(path, **options)
    assert result.rejected == 0, result.messages
    assert store.sql("from underived_runs").is_empty()
    return store


def by_run(store, query):
    return {row["run_id"]: row for row in store.sql(query).to_dicts()}
