"""A heavy user's Claude Code folder, simulated: long conversations with sub-agents."""

import json
import random
import shutil
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks.coding import shell_step, source_code
from benchmarks.workbench import Workbench

# With the two sub-agents, a conversation has 160 model calls and about 1,900 lines.
_TURNS, _SUB_AGENT_TURNS = 100, 29
CALLS_A_CONVERSATION = _TURNS + 2 + 2 * _SUB_AGENT_TURNS
# Most lines of a real log only report a hook's or a command's progress.
_PROGRESS_LINES_A_TURN = 9
_CONVERSATIONS, _PROJECTS, _DAYS = 600, 12, 90

Record = dict[str, Any]


def claude_home(bench: Workbench) -> tuple[Path, str]:
    """A folder in the scratch space that stands for ~/.claude, and what it holds."""
    home = bench.scratch / "home"
    if bench.claude:
        shutil.copytree(bench.claude / "projects", home / "projects")
    else:
        _write_conversations(home, bench.scaled(_CONVERSATIONS))
    size = sum(path.stat().st_size for path in home.rglob("*.jsonl"))
    return home, f"{size / 1e6:,.0f} MB of {'' if bench.claude else 'simulated '}Claude Code logs"


def _write_conversations(home: Path, count: int) -> None:
    for number in range(count):
        conversation = _Conversation(home, number)
        conversation.add_turns(_TURNS // 2)
        conversation.delegate()
        conversation.add_turns(_TURNS // 2)
        conversation.delegate()


class _Conversation:
    def __init__(self, home: Path, number: int) -> None:
        self._chance = random.Random(number)
        self._session, self._project = self._id(), f"project-{number % _PROJECTS}"
        self._path = home / "projects" / self._project / f"{self._session}.jsonl"
        self._clock = datetime(2026, 1, 1, 9, tzinfo=UTC) + timedelta(number % _DAYS)
        # By log, the last line's id and the tokens of the last prompt.
        self._parents: dict[str | None, str] = {}
        self._context: dict[str | None, int] = {}

    def add_turns(self, turns: int, agent: str | None = None) -> None:
        lines = [self._said(agent, "Reading a table loses its last record. Find out why.")]
        for _ in range(turns):
            command, code, output = shell_step(self._chance)
            call = self._call("Bash", {"command": command})
            lines += self._reply(agent, call)
            hook = {"type": "hook_progress", "hookEvent": "PreToolUse", "hookName": "Bash"}
            for _ in range(_PROGRESS_LINES_A_TURN):
                lines.append(self._line(agent, "progress", data=hook, toolUseID=call["id"]))
            shown = output[:1000]
            lines.append(self._result(agent, call, shown, {"stdout": shown}, failed=bool(code)))
        self._append(agent, lines)

    def delegate(self) -> None:
        agent = self._id()[:8]
        call = self._call("Task", {"subagent_type": "Explore", "prompt": "Find the readers."})
        self._append(None, self._reply(None, call))
        self.add_turns(_SUB_AGENT_TURNS, agent)
        summary = source_code(self._chance, 10)
        self._append(None, [self._result(None, call, summary, {"agentId": agent}, failed=False)])

    def _call(self, name: str, arguments: Record) -> Record:
        return {"type": "tool_use", "id": f"toolu_{self._id()}", "name": name, "input": arguments}

    def _reply(self, agent: str | None, call: Record) -> list[Record]:
        """A line for each block, and each repeats the usage."""
        read, written = self._context.get(agent, 0), self._chance.randrange(300, 1500)
        self._context[agent] = read + written
        usage = {
            "input_tokens": 3,
            "cache_creation_input_tokens": written,
            "cache_read_input_tokens": read,
            "cache_creation": {"ephemeral_5m_input_tokens": written},
            "output_tokens": self._chance.randrange(40, 400),
            "service_tier": "standard",
        }
        reply = {"model": "claude-sonnet-4-5", "id": f"msg_{self._id()}", "role": "assistant"}
        request, words = f"req_{self._id()}", {"type": "text", "text": "I will check that next."}
        messages = (reply | {"content": [block], "usage": usage} for block in (words, call))
        return [self._line(agent, "assistant", message=one, requestId=request) for one in messages]

    def _result(
        self, agent: str | None, call: Record, text: str, shown: Record, *, failed: bool
    ) -> Record:
        block = {"type": "tool_result", "tool_use_id": call["id"], "content": text}
        return self._said(agent, [block | {"is_error": failed}]) | {"toolUseResult": shown}

    def _said(self, agent: str | None, content: object) -> Record:
        return self._line(agent, "user", message={"role": "user", "content": content})

    def _line(self, agent: str | None, kind: str, **fields: object) -> Record:
        self._clock += timedelta(milliseconds=self._chance.randrange(50, 1500))
        parent, self._parents[agent] = self._parents.get(agent), self._id()
        return {
            "parentUuid": parent,
            "isSidechain": agent is not None,
            "userType": "external",
            "cwd": f"/home/user/{self._project}",
            "sessionId": self._session,
            "version": "2.1.0",
            "gitBranch": "main",
            **({"agentId": agent} if agent else {}),
            "type": kind,
            **fields,
            "uuid": self._parents[agent],
            "timestamp": self._clock.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        }

    def _append(self, agent: str | None, lines: list[Record]) -> None:
        sub_agents = self._path.with_suffix("") / "subagents"
        path = sub_agents / f"agent-{agent}.jsonl" if agent else self._path
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.writelines(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)

    def _id(self) -> str:
        return str(uuid.UUID(bytes=self._chance.randbytes(16)))
