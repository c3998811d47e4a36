"""Cline's messages: Anthropic's shape, in which calls and results may be plain text."""

import re
from typing import Any

from tracekit.formats import Message, ToolRequest, Usage, normalise, read_usage
from tracekit.formats.fields import Record, amount, as_text, objects, section, word
from tracekit.formats.threads import Reply, Thread, fingerprint

_TOOLS = (
    "execute_command|read_file|write_to_file|replace_in_file|apply_diff|apply_patch|search_files|"
    "list_files|list_code_definition_names|browser_action|use_mcp_tool|access_mcp_resource|"
    "ask_followup_question|attempt_completion|new_task|plan_mode_respond|plan_mode_response|"
    "act_mode_respond|load_mcp_documentation|web_fetch|web_search|condense|summarize_task|"
    "report_bug|new_rule|use_skill|use_subagents|insert_content|search_and_replace|update_todo_list"
)
_CALL = re.compile(rf"<({_TOOLS})>(.*?)(?:</\1>|\Z)", re.DOTALL)
_ARGUMENT = re.compile(r"<(\w+)>(.*?)(?:</\1>|\Z)", re.DOTALL)
_RESULT = re.compile(r"\[([\w.-]+)(?: .*?)?\] Result:\s?", re.DOTALL)
_FAILED = re.compile(r"The tool execution failed|Error |Command failed|.{0,60}[Ee]xit code:? [1-9]")
_FROM_USER = re.compile(r"<(task|feedback|user_message|answer)>\s*(.*)</\1>", re.DOTALL)
_WRAPPED = re.compile(r"<user_input[^>]*>(.*)</user_input>", re.DOTALL)
_COMPACTING = ("summarize_task", "condense")


class Messages:
    """`is_wrapped` says that the person's own words are in tags, and the rest is Cline's."""

    def __init__(self, *, is_wrapped: bool) -> None:
        self.thread = Thread()
        # By the place of their message.
        self.replies: dict[int, Reply] = {}
        self._is_wrapped = is_wrapped
        self._open: list[ToolRequest] = []

    def read(self, place: int, message: Record) -> None:
        content = message.get("content")
        parts = (
            [{"type": "text", "text": content}] if isinstance(content, str) else objects(content)
        )
        if message.get("role") == "assistant":
            self._reply(place, message, parts)
            return
        rest = iter(parts)
        for part in rest:
            is_result = part.get("type") == "tool_result"
            text = _words(part.get("content") if is_result else [part])
            header = _RESULT.match(text)
            if header and not (is_result or text[header.end() :]):
                # Older versions put the output in a part of its own.
                text += _words([next(rest, {"type": "text", "text": ""})])
            if is_result or header:
                self._result(part, text, message.get("ts"))
            else:
                self._tell(text, message.get("ts"))

    def _tell(self, text: str, at: Any) -> None:
        own = _FROM_USER.search(text[:50_000]) if self._is_wrapped else _WRAPPED.fullmatch(text)
        words = own[own.lastindex or 0].strip() if own else text
        self.thread.tell(words, at, by_harness=self._is_wrapped and not own)

    def _result(self, part: Record, text: str, at: Any) -> None:
        header, call_id = _RESULT.match(text), word(part, "tool_use_id")
        named = (
            each
            for each in self._open
            if each.id == call_id or (not call_id and header and each.name == header[1])
        )
        if call := next(named, None) or (None if call_id else next(iter(self._open), None)):
            self._open.remove(call)
            call_id = call.id
        output = text[header.end() :].lstrip("\n") if header else text
        failed = bool(part.get("is_error") or (self._is_wrapped and _FAILED.match(output)))
        declined = output.startswith("The user denied this operation")
        self.thread.answer(call_id, output, at, failed=failed, declined=declined)

    def _reply(self, place: int, message: Record, parts: list[Record]) -> None:
        said = next(normalise([{"role": "assistant", "content": parts}]))
        name = word(message, "id") or fingerprint(place, parts)
        text, about = said.text or "", section(message, "modelInfo")
        if not said.tool_calls and self._is_wrapped:
            said.tool_calls = [
                ToolRequest(
                    call[1], {k: v.strip() for k, v in _ARGUMENT.findall(call[2])}, f"{place}.{n}"
                )
                for n, call in enumerate(_CALL.finditer(text))
            ]
            said.text = _CALL.sub("", text).strip() or None
        said.model = word(about, "modelId", "id")
        said.provider = word(about, "providerId", "provider")
        said.usage, said.at = _usage(section(message, "metrics")), message.get("ts")
        self._open = list(said.tool_calls)
        self.replies[place] = self.thread.add(Reply(name, said))
        self.thread.output = None
        for call in said.tool_calls:
            if call.name in _COMPACTING:
                self.thread.note("compaction", said.at)
            elif call.name == "attempt_completion" and isinstance(call.arguments, dict):
                self.thread.output = word(call.arguments, "result")
        if text.rstrip().endswith("[Response interrupted by user]"):
            self.thread.note("interrupted", said.at)
        elif text.rstrip().endswith("[Response interrupted by API Error]"):
            self.thread.fail("Response interrupted by API Error", said.at)


def _words(content: Any) -> str:
    said = next(normalise([{"role": "tool", "content": content}]), Message("tool"))
    return as_text(said.result or said.text or "")


def _usage(metrics: Record) -> Usage | None:
    if not (tokens := section(metrics, "tokens")):
        return read_usage(metrics)
    # `cached` is what was read from the cache and what was written to it, and `prompt` the rest.
    sent = sum(amount(tokens.get(key)) or 0 for key in ("prompt", "cached"))
    usage = Usage(sent, amount(tokens.get("completion")), cost_usd=amount(metrics.get("cost")))
    usage.cached_input = None if tokens.get("cached") else 0
    return usage
