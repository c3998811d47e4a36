"""What the messages of a chat among several agents come to, whichever framework wrote them."""

import re
from dataclasses import dataclass
from typing import Literal

from tracekit.formats import Message

PERSON = re.compile(r"(?i)user|human|customer|admin|user[ _-]?proxy.*")
# How the code executors of AG2, AutoGen and Magentic-One begin their reports.
EXIT_CODE = re.compile(r"(?:exitcode|The script ran\b.{0,80}? exit code(?: was)?): (-?\d+)")
_EXECUTOR = re.compile(r"(?i)(computer|code)?[ _-]?(terminal|executor)([ _-]?agent)?")


@dataclass
class Turn:
    """A `reply` is a model call, and `words` are an agent's that no call is known to have given.

    A `task` is what a member was given to open the chat with, and a `note` what a person or the
    framework says. A `result` is a tool's, and an `output` a member's that only runs code.
    """

    kind: Literal["reply", "words", "task", "note", "result", "output", "ending"]
    speaker: str
    message: Message
    to: str | None = None

    @property
    def text(self) -> str:
        return self.message.text or ""

    @property
    def is_agents(self) -> bool:
        return self.kind in ("reply", "words", "task")


def with_executors(turns: list[Turn]) -> list[Turn]:
    """A member that runs the others' code calls no model."""
    named = {turn.speaker for turn in turns if _EXECUTOR.fullmatch(turn.speaker)}
    for turn in turns:
        may_be = turn.kind in ("reply", "words", "note") and not turn.message.usage
        if may_be and (turn.speaker in named or EXIT_CODE.match(turn.text)):
            turn.kind = "reply" if turn.message.tool_calls else "output"
    return turns
