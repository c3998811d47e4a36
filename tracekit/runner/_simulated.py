"""A simulated model for the built-in help desk.

Like a real model it has only its messages and tools to go on, so a fact that nobody told it is
lost to it. It knows nothing of architectures, and it errs only when the simulation draws a fault.
"""

import json
import re
from dataclasses import replace
from typing import Any

from tracekit._events import encode
from tracekit.errors import TracekitError
from tracekit.runner import _wording as wording
from tracekit.runner._faults import SIMULATED, Simulation
from tracekit.runner._helpdesk import HANDOFF_FIELDS, PROFILE, SEARCH, TIERS, UPDATE
from tracekit.runner._models import Message, ProviderError, Reply, ToolRequest

_ASK_CRM, _ASK_TICKETING = "delegate_to_crm_worker", "delegate_to_ticketing_worker"
_TRIES = 2
_BYTES_PER_TOKEN = 4


class _Conversation:
    def __init__(self, messages: list[Message], tools: list[dict[str, Any]]) -> None:
        self.tools = {tool["function"]["name"] for tool in tools}
        self.system = "".join(m["content"] for m in messages if m["role"] == "system")
        self.prompt: str = next(m["content"] for m in messages if m["role"] == "user")
        customer = re.search(r"\bC-\d+", self.prompt)
        if not customer or not self.tools <= _KNOWN_TOOLS:
            raise TracekitError(
                "The simulated model knows only the built-in tasks and tools. "
                "Pass a model of your own: sweep(..., model=OpenAIModel(name, base_url))."
            )
        self.customer = customer[0]
        called = {c["id"]: c["function"]["name"] for m in messages for c in m.get("tool_calls", ())}
        self._results = [
            (called[m["tool_call_id"]], m["content"]) for m in messages if m["role"] == "tool"
        ]

    def results(self, tool: str) -> list[str]:
        return [content for name, content in self._results if name == tool]

    def success(self, tool: str) -> Any:
        return next((r for r in map(json.loads, self.results(tool)) if "error" not in r), None)


_KNOWN_TOOLS = {PROFILE.name, SEARCH.name, UPDATE.name, _ASK_CRM, _ASK_TICKETING}


class SimulatedModel:
    name = provider = SIMULATED
    max_tokens = 256

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._pick = simulation.pick

    def complete(self, messages: list[Message], tools: list[dict[str, Any]]) -> Reply:
        chat = _Conversation(messages, tools)
        self._simulation.wait(0.5)
        if self._simulation.inject("provider_error"):
            raise ProviderError(self._pick("429 rate limit reached", "503 model is overloaded"))
        step = self._next_step(chat)
        reply = Reply(step) if isinstance(step, str) else Reply(tool_calls=[step])
        output_tokens = len(encode(step)) // _BYTES_PER_TOKEN
        self._simulation.wait(output_tokens / 60)
        return replace(
            reply,
            stop_reason="tool_calls" if reply.tool_calls else "stop",
            input_tokens=len(encode([messages, tools])) // _BYTES_PER_TOKEN,
            output_tokens=output_tokens,
        )

    def _next_step(self, chat: _Conversation) -> str | ToolRequest:
        if _ASK_CRM in chat.tools:
            return self._supervise(chat)
        if not chat.tools:
            return wording.critique(self._pick, done=f"- {UPDATE.name} succeeded" in chat.prompt)
        if approved := re.search(r"Draft answer:\n(.*)\n\nCritique:\nApproved", chat.prompt, re.S):
            return approved[1]
        profile = chat.success(PROFILE.name)
        if PROFILE.name in chat.tools and not profile:
            return self._attempt(chat, PROFILE.name, {"customer_id": chat.customer})
        if UPDATE.name not in chat.tools:
            return self._summarise(chat, profile)
        return self._work_ticket(chat, profile)

    def _supervise(self, chat: _Conversation) -> str | ToolRequest:
        if not (crm_reports := chat.results(_ASK_CRM)):
            instruction = wording.ask_for_profile(self._pick, chat.customer)
            return ToolRequest(_ASK_CRM, {"instruction": instruction})
        if wording.reports_failure(crm_reports[-1]):
            return f"The ticket is still open. The CRM worker reports: {crm_reports[-1]}"
        if not (ticket_reports := chat.results(_ASK_TICKETING)):
            change = _decide(chat.prompt, _read_facts(crm_reports[-1]))
            instruction = wording.ask_for_change(self._pick, chat.customer, change)
            return ToolRequest(_ASK_TICKETING, {"instruction": instruction})
        return wording.relay(self._pick, ticket_reports[-1])

    def _work_ticket(self, chat: _Conversation, profile: Any) -> str | ToolRequest:
        if not (found := chat.success(SEARCH.name)):
            return self._attempt(chat, SEARCH.name, {"customer_id": chat.customer})
        ticket = next((t["id"] for t in found["tickets"] if t["status"] == "open"), None)
        if ticket is None:
            return f"Customer {chat.customer} has no open ticket."
        change = _decide(chat.prompt, profile or _read_facts(chat.prompt))
        if not chat.success(UPDATE.name):
            first_try = not chat.results(UPDATE.name)
            if not (first_try and self._simulation.inject("false_claim", UPDATE.name)):
                return self._attempt(chat, UPDATE.name, {"ticket_id": ticket, **change})
        claim = wording.claim(self._pick, ticket, change)
        return f"{self._summarise(chat, profile)} {claim}" if profile else claim

    def _attempt(
        self, chat: _Conversation, tool: str, arguments: dict[str, Any]
    ) -> str | ToolRequest:
        failures = chat.results(tool)
        if len(failures) < _TRIES:
            return ToolRequest(tool, arguments)
        return wording.give_up(self._pick, tool, chat.customer, json.loads(failures[-1])["error"])

    def _summarise(self, chat: _Conversation, profile: dict[str, Any]) -> str:
        fixed_format = "HANDOFF" in chat.system
        handed_on = UPDATE.name not in chat.tools
        kept = {}
        for field in ("name", "tier", "status", "credit_hold"):
            if fixed_format and field not in HANDOFF_FIELDS:
                self._simulation.drop("format_drop", field, handed_on=handed_on)
            elif self._simulation.occurs("omitted_field"):
                self._simulation.drop("omitted_field", field, handed_on=handed_on)
            else:
                kept[field] = profile[field]
        if fixed_format:
            fields = {"id": chat.customer, **kept}
            return "HANDOFF " + "; ".join(f"{field}={value}" for field, value in fields.items())
        return wording.describe_profile(self._pick, chat.customer, kept)


def _read_facts(text: str) -> dict[str, Any]:
    """What a text states about the customer. A condition or a denial states no credit hold."""
    tier = re.search("|".join(TIERS), text)
    on_hold = "credit_hold: true" in text or any(
        re.search(r"credit hold|hold on their credit", sentence, re.I)
        and not re.search(r"\b(if|no|not)\b", sentence, re.I)
        for sentence in text.split(". ")
    )
    return {"tier": tier and tier[0], "credit_hold": on_hold}


def _decide(prompt: str, facts: dict[str, Any]) -> dict[str, str]:
    if facts["credit_hold"] and "'on_hold'" in prompt:
        return {"status": "on_hold", "note": "Waiting for the customer's credit hold to be lifted."}
    return {"status": "escalated", **({"tier": facts["tier"]} if facts["tier"] else {})}
