"""The actions and observations of OpenHands 0.x, as a thread."""

from tracekit.formats import Message, ToolRequest, Usage, normalise, read_usage
from tracekit.formats.fields import Record, amount, section, starts_as_error, word
from tracekit.formats.threads import Reply, Thread, fingerprint

# For the versions and agents that made no function calls.
_TOOLS = {"run": "execute_bash", "run_ipython": "execute_ipython_cell"}
_BOOKKEEPING = ("null", "recall", "change_agent_state", "condensation_request", "loop_recovery")
_COUNTS = ("prompt_tokens", "completion_tokens", "cache_read_tokens", "cache_write_tokens")


def is_event(record: Record) -> bool:
    kind = "args" if "action" in record else "extras" if "observation" in record else None
    return kind is not None and {kind, "source", "timestamp"} <= record.keys()


class Stream:
    """`has_metrics` says that each call's usage is listed elsewhere."""

    def __init__(self, *, has_metrics: bool) -> None:
        self.main = Thread()
        self.labels: Record = {}
        self._has_metrics = has_metrics
        self._working = [self.main]
        # The tool call of each action that awaits its observation, by the action's id.
        self._open: dict[str | None, str | None] = {}
        self._response: str | None = None
        self._spent: Record = {}
        self._error = "The agent stopped on an error"

    def read(self, event: Record) -> None:
        thread, at = self._working[-1], word(event, "timestamp")
        action, given = word(event, "action"), section(event, "args")
        if action is None:
            self._observe(event, at)
        elif action == "system":
            thread.instruct(given.get("content"), at)
            self.labels["version"] = word(given, "openhands_version")
        elif action == "condensation":
            thread.note("compaction", at)
        elif action == "change_agent_state" and given.get("agent_state") == "user_rejected":
            if self._open:
                thread.answer(self._open.popitem()[1], "Rejected by the user", at, declined=True)
        elif action in _BOOKKEEPING:
            return
        elif event.get("source") == "agent":
            self._act(action, event, at)
        elif action == "message":
            thread.tell(given.get("content"), at, by_harness=event.get("source") != "user")

    def _act(self, action: str, event: Record, at: str | None) -> None:
        thread, given = self._working[-1], section(event, "args")
        about = section(event, "tool_call_metadata")
        response = section(about, "model_response")
        call_id = word(about, "tool_call_id") or word(event, "id") or str(len(thread.steps))
        # Each action of one response holds all of it.
        if not response or fingerprint(response) != self._response:
            self._response = fingerprint(response)
            said = next(normalise([response]), None) if response.get("choices") else None
            if said is None or said.role != "assistant":
                said = Message(
                    "assistant", word(given, "content" if action == "message" else "thought")
                )
            if not said.tool_calls and action != "message":
                tool = word(about, "function_name") or _TOOLS.get(action, action)
                arguments = {key: value for key, value in given.items() if key != "thought"}
                said.tool_calls = [ToolRequest(tool, arguments, call_id)]
            said.at, said.usage = at, self._usage(said.usage, section(event, "llm_metrics"))
            thread.add(Reply(f"{at} {word(response, 'id') or word(event, 'id')}", said))
            thread.output = None
        if action == "finish":
            thread.output = word(given, "final_thought", "thought")
            thread.answer(call_id, "", at)
        elif action != "message":
            self._open[word(event, "id")] = call_id
        if action == "delegate":
            worker = Thread(name=word(given, "agent"), id=at, started_by=call_id)
            worker.instruction = word(section(given, "inputs"), "task")
            thread.workers.append(worker)
            self._working.append(worker)

    def _usage(self, own: Usage | None, metrics: Record) -> Usage | None:
        """A plain message has no response, and no response has a cost: the running totals do."""
        if self._has_metrics or not metrics:
            return own
        counts = section(metrics, "accumulated_token_usage")
        now = {key: amount(counts.get(key)) or 0 for key in _COUNTS}
        now["cost_usd"] = amount(metrics.get("accumulated_cost")) or 0
        has_restarted = any(now[key] < before for key, before in self._spent.items())
        added = {key: now[key] - (0 if has_restarted else self._spent.get(key, 0)) for key in now}
        self._spent = now
        usage = own or (read_usage(added) if added["prompt_tokens"] else None)
        if usage:
            usage.cost_usd = added["cost_usd"]
        return usage

    def _observe(self, event: Record, at: str | None) -> None:
        kind, extras = word(event, "observation"), section(event, "extras")
        content, cause = word(event, "content") or "", word(event, "cause")
        if kind == "delegate" and len(self._working) > 1:
            worker = self._working.pop()
            worker.output, cause = worker.output or content, None
        thread = self._working[-1]
        if kind == "agent_state_changed":
            if extras.get("agent_state") == "error":
                # Older versions give the reason as an observation of its own.
                thread.error = word(extras, "reason") or thread.error or self._error
            elif extras.get("agent_state") == "rate_limited":
                thread.fail("rate limited", at)
            elif extras.get("agent_state") == "paused":
                thread.note("interrupted", at)
        elif cause in self._open or (cause is None and self._open and kind != "null"):
            call_id = self._open.pop(cause) if cause in self._open else self._open.popitem()[1]
            # -1 is a command that is still running.
            code = amount((section(extras, "metadata") | extras).get("exit_code"))
            failed = kind == "error" or bool(code) or (kind != "run" and starts_as_error(content))
            thread.answer(call_id, content, at, failed=failed, declined=kind == "user_rejected")
        elif kind == "error":
            # Such as a reply that could not be parsed.
            thread.tell(content, at, by_harness=True)
            self._error = content or self._error
