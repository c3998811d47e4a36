"""Simulated runs of a support agent in production: no grades, and a release that made it worse.

Version 2 puts the time into the system prompt, which spoils the cache, and its order look-ups time
out more often. No model was called. The calls name a real one only so that they have a price.
"""

import json
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

FIRST_DAY = datetime(2026, 3, 2, 9, tzinfo=UTC)
RUNS_A_WEEK = 35
TIMEOUT_RATES = {"v1": 0.05, "v2": 0.55}
MODEL = "claude-sonnet-4-5"


class Conversation:
    def __init__(self, chance: random.Random, version: str, start: datetime) -> None:
        self.chance, self.version, self.now = chance, version, start
        self.run_id = f"{chance.getrandbits(48):012x}"
        self.order = f"A-{chance.randrange(1000, 9999)}"
        self.events: list[dict[str, Any]] = []
        # Every conversation finds the instructions in the cache, unless they have changed.
        self.prompt_tokens = self.cached_tokens = 4000
        question = f"Where is my order {self.order}?"
        labels = {"version": version, "simulated": "true"}
        root = self.add(
            "run_start", None, architecture="support", task_prompt=question, labels=labels
        )
        self.agent = self.add("agent_start", root, name="support", model=MODEL)
        self.unsent = [{"role": "user", "content": question}]

    def add(self, kind: str, parent: int | None, after_s: float = 0, **payload: Any) -> int:
        self.now += timedelta(seconds=after_s)
        self.events.append(
            {
                "event_id": len(self.events) + 1,
                "parent_event_id": parent,
                "timestamp": self.now.isoformat(timespec="milliseconds"),
                "event_type": kind,
                "payload": payload,
                "metadata": {"run_id": self.run_id},
            }
        )
        return len(self.events)

    def think(self, text: str = "") -> None:
        if self.version == "v2":
            self.cached_tokens = 0
            self.unsent.insert(0, {"role": "system", "content": f"Help. It is {self.now:%X}."})
        elif len(self.events) == 2:
            self.unsent.insert(0, {"role": "system", "content": "Help."})
        call = self.add("llm_call", self.agent, messages=self.unsent, messages_are="new")
        output = self.chance.randrange(40, 160)
        usage = {"input": self.prompt_tokens, "output": output, "cached_input": self.cached_tokens}
        usage["cache_write"] = self.prompt_tokens - self.cached_tokens
        self.add("llm_response", call, self.chance.uniform(1, 3), text=text, usage=usage)
        self.cached_tokens, self.unsent = self.prompt_tokens, []
        self.prompt_tokens += output

    def use(self, tool: str, result: str, tokens: int, seconds: float, error: bool = False) -> None:
        self.think()
        call = self.add("tool_call", self.agent, tool_name=tool, arguments={"order": self.order})
        self.add("tool_result", call, seconds, result=result, error=error)
        self.prompt_tokens += tokens

    def play(self) -> list[dict[str, Any]]:
        chance, order = self.chance, self.order
        if chance.random() < TIMEOUT_RATES[self.version]:
            self.use("get_order", f"GET /orders/{order} timed out after 10s", 20, 10, error=True)
        if chance.random() < 0.1:
            self.use("get_order", f"Order {order} was not found", 15, 0.2, error=True)
            answer = "I cannot find that order. Could you check its number?"
        else:
            self.use("get_order", "Shipped on Monday.", 300, chance.uniform(0.2, 0.6))
            if chance.random() < 0.4:
                self.use("search_help", "Parcels take four days.", 6000, chance.uniform(0.5, 1.5))
            answer = "It was shipped on Monday."
        self.think(answer)
        self.add("agent_finish", self.agent, final_output=answer)
        return self.events


def _week(chance: random.Random, version: str, monday: datetime) -> Iterator[dict[str, Any]]:
    for number in range(RUNS_A_WEEK):
        start = monday + timedelta(days=number // 5, hours=number % 5)
        yield from Conversation(chance, version, start).play()


def write_production(out: Path, seed: int) -> None:
    chance = random.Random(seed)
    out.mkdir(parents=True, exist_ok=True)
    for week, version in enumerate(TIMEOUT_RATES):
        events = _week(chance, version, FIRST_DAY + timedelta(weeks=week))
        lines = "".join(json.dumps(event, separators=(",", ":")) + "\n" for event in events)
        (out / f"simulated-{version}.jsonl").write_bytes(lines.encode())
