"""mini-swe-agent's messages, as model calls and the commands that they ran."""

import re
from dataclasses import replace
from functools import cached_property

from tracekit.formats import Agent, Message, Run, ToolCall, ToolRequest, Usage, normalise
from tracekit.formats.documents import text_of
from tracekit.formats.fields import Record, amount, objects, section, word
from tracekit.formats.threads import HARNESS

_FENCE = r"```bash\s*\n(.*?)\n```"
# A log may name a pattern of its own. Only plain delimiters are run, since others can take forever.
_DELIMITER = r"(?:[\w`<>/ :=-]|\\n)*(?:\\s\*)?(?:[\w`<>/ :=-]|\\n)*"
_PLAIN_PATTERN = re.compile(rf"[`<]{_DELIMITER}\(\.\*\?\){_DELIMITER}")
_RETURN_CODE = re.compile(r"\s*<returncode>(-?\d+)<|Observation: \{.*'returncode': (-?\d+)\}", re.S)
_TIMEOUT = "The last command <command>"
_NOT_RUN = "action was not executed"


class Turns:
    def __init__(self, run: Run, config: Record, info: Record) -> None:
        self.model: str | None = None
        self.exit_status: str | None = None
        self.exit_text: str | None = None
        self.submission: str | None = None
        self._run, self._config, self._info = run, config, info
        self._calls = 0
        # What the last reply asked for, until each is answered.
        self._asked: list[ToolRequest] = []
        self._asked_at: float | None = None

    @cached_property
    def _agent(self) -> Agent:
        return self._run.agent("mini-swe-agent", tools=["bash"])

    def read(self, messages: list[Record]) -> None:
        submitted = self._info.get("exit_status") == "Submitted"
        for place, message in enumerate(messages, 1):
            extra = section(message, "extra")
            if message.get("role") == "assistant" or isinstance(message.get("output"), list):
                self._reply(message, extra)
            elif message.get("role") == "exit":
                self.exit_status = word(extra, "exit_status")
                self.exit_text = word(message, "content")
                self.submission = word(extra, "submission")
                self._settle(self.submission or "" if self.exit_status == "Submitted" else None)
            elif extra.get("exception_info") == _NOT_RUN:
                # The interactive agent says this of the command that submits, too.
                rest = messages[place : place + len(self._asked)]
                if not (submitted and any(each.get("role") == "exit" for each in rest)):
                    self._take(message)
            elif self._asked and not _is_interruption(message, extra):
                self._observation(message, extra)
            else:
                self._said(message, extra)
        self._settle()

    def fail(self, error: str) -> None:
        """Version 2 counts the call that the provider refused, and keeps no message for it."""
        stated = amount(section(self._info, "model_stats").get("api_calls"))
        if stated == self._calls + 1:
            self._agent.model_call(error=error)

    def _reply(self, message: Record, extra: Record) -> None:
        self._settle()
        reply = self._as_reply(message, extra)
        if "actions" in extra:
            self._asked = _requests(extra)
        elif reply.tool_calls:
            self._asked = list(reply.tool_calls)
        elif len(commands := self._commands(reply.text or "")) == 1:
            self._asked = [ToolRequest("bash", {"command": commands[0].strip()})]
        self._asked_at = reply.at if isinstance(reply.at, int | float) else None
        self._call(replace(reply, tool_calls=self._asked))

    def _as_reply(self, message: Record, extra: Record) -> Message:
        """The provider's response has the usage and the model, and the message has the words."""
        response = section(extra, "response")
        said, stated = (
            next(normalise([each] if each else []), None) for each in (message, response)
        )
        reply = stated if stated and stated.role == "assistant" else said or Message("assistant")
        if said:
            reply.text = said.text or reply.text
            reply.tool_calls = said.tool_calls or reply.tool_calls
        cost = amount(extra.get("cost"))
        if cost is not None:
            reply.usage = replace(reply.usage or Usage(), cost_usd=cost)
        times = (extra.get("timestamp"), message.get("timestamp"), response.get("created"))
        reply.at = next(filter(amount, times), reply.at)
        return reply

    def _call(self, reply: Message) -> None:
        self._calls += 1
        self.model = self.model or reply.model
        self._agent.reply(reply)

    def _commands(self, text: str) -> list[str]:
        pattern = word(section(self._config, "agent"), "action_regex") or _FENCE
        if len(pattern) < 100 and _PLAIN_PATTERN.fullmatch(pattern):
            return re.findall(pattern, text, re.DOTALL)
        self._run.unread("commands marked by a custom action_regex", actions=True)
        return []

    def _observation(self, message: Record, extra: Record) -> None:
        text = text_of(message, self._run) or ""
        timeout = word(section(self._config, "agent"), "timeout_template") or _TIMEOUT
        if "returncode" in extra:
            failed = bool(extra["returncode"] or extra.get("exception_info"))
        elif code := _RETURN_CODE.match(text):
            failed = (code[1] or code[2]) != "0"
        else:
            failed = text.startswith(timeout.partition("{")[0].rstrip() or _TIMEOUT)
        at = amount(extra.get("timestamp", message.get("timestamp")))
        self._ran(self._take(message)).result(text, failed=failed, at=at)

    def _ran(self, request: ToolRequest) -> ToolCall:
        name, arguments = request.name, request.arguments
        return self._agent.tool_call(name, arguments, id=request.id, at=self._asked_at)

    def _said(self, message: Record, extra: Record) -> None:
        self._asked = []
        if extra.get("interrupt_type") == "FormatError":
            # The reply that broke the format is kept only here, if at all.
            reply = self._as_reply({}, extra)
            self._call(replace(reply, text=reply.text or word(extra, "model_response")))
        if text := text_of(message, self._run):
            # After the task it is the scaffold that speaks, unless a person steps in.
            is_notice = self._calls and not str(extra.get("interrupt_type")).startswith("User")
            speaker, is_system = HARNESS if is_notice else None, message.get("role") == "system"
            self._agent.say("system" if is_system else "user", text, speaker=speaker)

    def _take(self, message: Record) -> ToolRequest:
        call_id = word(message, "tool_call_id", "call_id")
        place = next((n for n, each in enumerate(self._asked) if each.id == call_id), 0)
        return self._asked.pop(place) if self._asked else ToolRequest("bash")

    def _settle(self, submission: str | None = None) -> None:
        """Commands that have no result: the run ended in one of them."""
        for request in self._asked:
            call = self._ran(request)
            if submission is not None and request is self._asked[-1]:
                call.result(submission)
        self._asked = []


def _requests(extra: Record) -> list[ToolRequest]:
    return [
        ToolRequest("bash", {"command": action.get("command")}, word(action, "tool_call_id"))
        for action in objects(extra.get("actions"))
    ]


def _is_interruption(message: Record, extra: Record) -> bool:
    """Whether a person kept the command from running."""
    refusals = ("Command not executed.", "Interrupted by user:")
    return "interrupt_type" in extra or str(message.get("content")).startswith(refusals)
