"""Records a chat among agents: each turn of a speaker is an agent, and its words a hand-off."""

import re
from dataclasses import replace
from itertools import groupby, pairwise

from tracekit.formats import Agent, Message, Run, Usage
from tracekit.formats._readers.chat.turns import EXIT_CODE, Turn
from tracekit.formats.fields import Record, amount, first, objects, parse_verdict, section, word

_LEADER = re.compile(r"(?i).*(orchestrator|supervisor)([ _-]?agent)?")
# Magentic-One's members that take one action a turn, and report the page that it led to.
_SURFER = re.compile(r"(?i).*(web|file|video)[ _-]?surfer")
_CODE = re.compile(r"(?s)```[^\n`]*\n(.*?)```")
_FINAL_ANSWER = re.compile(r"(?m)^FINAL ANSWER: *(.*)")
_STOP_WORD = "TERMINATE"
_LIMITS = {
    "steps": re.compile(r"Max(imum number of)? (rounds|turns|messages|replans|stall)\b.*"),
    "time limit": re.compile(r"(Max time|Timeout of)\b.*"),
    "tokens": re.compile(r"Token usage limit\b.*"),
}


def read_team(turns: list[Turn], record: Record, run: Run, system: list[Message]) -> None:
    opener = next((turn for turn in turns if turn.message.role != "system"), turns[0])
    run.prompt = word(record, "question") or (None if opener.kind == "reply" else opener.text)
    if run.task is None:
        run.task = word(record, "question_ID", "question_id")
    run.started_at, run.ended_at = turns[0].message.at, turns[-1].message.at
    chat = _Chat(run, turns, section(record, "system_prompt"), system)
    for turn in turns:
        chat.add(turn)
    chat.close()
    _note_limit(run, word(record, "stop_reason") or "")
    if target := word(record, "ground_truth"):
        run.reference(target=target)
    if usage := _stated_usage(record):
        run.totals(usage)
    stated = first(record, "is_correct", "is_corrected", "correct")
    if (passed := parse_verdict(stated)) is not None:
        run.grade(passed)


class _Chat:
    """With a leader, each other speaker is its worker. Without one, the speakers are peers."""

    def __init__(self, run: Run, turns: list[Turn], prompts: Record, system: list[Message]) -> None:
        self._run = run
        self._prompts = dict(prompts)
        self._leader = _leader(turns)
        self._with_tools = {turn.speaker for turn in turns if turn.message.tool_calls}
        speakers = (turn.speaker for turn in turns if turn.is_agents)
        self._speaker = self._leader or next(speakers, "assistant")
        self._agent = self._top = self._briefed(run.agent(self._speaker), self._speaker)
        if not prompts:
            self._agent.conversation(system)
        # The last words of the agent whose turn it is, and the leader's to each member.
        self._words: str | None = None
        self._addressed: dict[str, str] = {}
        self._instruction: str | None = None
        self._code: str | None = None
        self._answer: str | None = None
        self._held: Turn | None = None

    def add(self, turn: Turn) -> None:
        message = turn.message
        if turn.is_agents or (self._leader and turn.kind in ("output", "ending")):
            self._give_turn_to((turn.kind == "ending" and self._leader) or turn.speaker, message)
        if turn.is_agents:
            self._speak(turn)
        elif turn.kind == "output":
            self._output(turn)
        elif turn.kind == "ending":
            self._end(turn)
        else:
            is_leaders = turn.kind == "note" and turn.speaker == self._leader
            (self._top if is_leaders else self._agent).conversation([message])

    def close(self) -> None:
        is_stop = (self._words or "").strip() == _STOP_WORD and not self._leader
        self._agent.finish(self._answer if is_stop else self._words)

    def _give_turn_to(self, speaker: str, message: Message) -> None:
        if speaker == self._speaker:
            return
        words, at = self._words, message.at
        if self._leader is None:
            self._agent.finish(words)
            self._agent = self._briefed(self._agent.hand_off(speaker, words, at=at), speaker)
        else:
            if self._agent is not self._top:
                self._agent.finish(words)
                self._agent, words = self._top, None
            if speaker != self._leader:
                self._instruction = self._addressed.pop(speaker, words)
                worker = self._top.delegate(speaker, prompt=self._instruction, at=at)
                self._agent = self._briefed(worker, speaker)
        self._speaker, self._words, self._held = speaker, None, None

    def _briefed(self, agent: Agent, name: str) -> Agent:
        if isinstance(prompt := self._prompts.pop(name, None), str):
            agent.say("system", prompt)
        return agent

    def _speak(self, turn: Turn) -> None:
        agent, message = self._agent, turn.message
        # Words that end a turn are its hand-off. These turn out not to.
        if held := self._held:
            agent.say("assistant", held.text, speaker=held.speaker, at=held.message.at)
        self._held = turn if turn.kind == "words" and not turn.to else None
        if turn.kind == "reply":
            if _SURFER.fullmatch(turn.speaker) and turn.speaker not in self._with_tools:
                asked = {"instruction": self._instruction} if self._instruction else None
                agent.tool_call(turn.speaker, asked, at=message.at).result(message.text)
            agent.conversation([replace(message, role="assistant")])
        else:
            for part in message.unread:
                self._run.unread(part, actions=True)
            if turn.kind == "task":
                agent.say("user", message.text)
            elif turn.speaker == self._leader and not turn.to:
                self._run.unread(f"the model calls of {turn.speaker}, which state no usage")
        if message.text is not None:
            self._words = message.text
            self._code = "\n".join(_CODE.findall(message.text)) or self._code
            if message.text.strip() != _STOP_WORD:
                self._answer = message.text
            if turn.to:
                self._addressed[turn.to] = message.text

    def _output(self, turn: Turn) -> None:
        """The code that was written last is the call that it answers."""
        ended, at = EXIT_CODE.match(turn.text), turn.message.at
        if ended or self._code:
            call = self._agent.tool_call(turn.speaker, self._code and {"code": self._code}, at=at)
            call.result(turn.text, failed=bool(ended and int(ended[1])))
            self._code = None
        elif not self._leader:
            self._agent.say("user", turn.text, speaker=turn.speaker, at=at)
        if self._leader:
            self._words = turn.text

    def _end(self, turn: Turn) -> None:
        self._agent.say("system", turn.text, speaker=turn.speaker, at=turn.message.at)
        _note_limit(self._run, turn.text)
        if answers := _FINAL_ANSWER.findall(turn.text):
            self._words = answers[-1]


def _leader(turns: list[Turn]) -> str | None:
    """The one that is called so, or that speaks first and then between every two others."""
    order = [name for name, _ in groupby(turn.speaker for turn in turns if turn.is_agents)]
    named = [turn.speaker for turn in turns if turn.to] + list(filter(_LEADER.fullmatch, order))
    is_hub = len(set(order)) > 2 and all(order[0] in pair for pair in pairwise(order))
    return named[0] if named else order[0] if is_hub else None


def _note_limit(run: Run, stop_reason: str) -> None:
    for limit, wording in _LIMITS.items():
        if said := wording.match(stop_reason):
            run.cut_off(limit, said[0])


def _stated_usage(record: Record) -> Usage | None:
    """AG2 sums up a chat's use by model."""
    summed = section(section(record, "cost"), "usage_including_cached_inference")
    models = objects(list(summed.values()))
    sums = [
        sum(amount(model.get(key)) or 0 for model in models)
        for key in ("prompt_tokens", "completion_tokens")
    ]
    cost = amount(summed.get("total_cost"))
    return Usage(int(sums[0]), int(sums[1]), cost_usd=cost) if any(sums) else None
