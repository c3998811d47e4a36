"""The words for turns and marks, which the terminal and the pages share."""

import json
import re
from functools import lru_cache

from tracekit._analysis.show.transcript import Transcript
from tracekit._analysis.show.turn import Mark, Turn
from tracekit._rendering.figures import dollars, plural
from tracekit._rendering.formats import one_line, printable
from tracekit._sql import Row

_COLOUR_CODES = re.compile(r"\x1b\[[\d;]*m")
_TAGGED_CONTEXT = re.compile(r"(?>\s*<([\w-]+)>.*?</\1>)+\s*(?=[^\s<])", re.DOTALL)
_TITLES = {
    "system": "System prompt",
    "user": "User",
    "assistant": "Assistant",
    "context": "Assistant",
    "answer": "Final answer",
    "verdict": "Verdict",
    "critique": "Review",
}
_HANDOFFS = {"delegation": "instruction", "summary": "report", "critique": "review"}
_STOPS = {
    "kill": "Killed",
    "budget_refused": "Refused by the token pool",
    "depth_refused": "Refused by the depth limit",
    "limit": "Cut off at a limit",
    "fault": "Ended by a fault",
    "unfinished": "The log ends before the run does",
}
_MARKS = {"cause": "Cause", "finding": "Finding", "violation": "Violation"}


def title(turn: Turn) -> str:
    if turn.is_handoff:
        return f"{_name(turn.speaker)} → {_name(turn.to_agent)}"
    if turn.is_notice:
        return "Harness"
    if turn.kind in ("tool", "aside"):
        return _name(turn.tool_name)
    if turn.kind == "stop":
        return _STOPS.get(turn.subject or "", "Stopped")
    if turn.kind == "error":
        return "The model call failed" if turn.subject else "Error"
    if turn.kind in ("user", "assistant", "agent") and turn.speaker not in (None, turn.kind):
        return _name(turn.speaker)
    return _TITLES.get(turn.kind, "Agent")


def subtitle(turn: Turn) -> str:
    """What kind of turn it is, where its title does not say."""
    through = f", through {_name(turn.tool_name)}" if turn.tool_name else ""
    if turn.is_handoff:
        return _HANDOFFS.get(turn.subject or "", "hand-off") + through
    if turn.kind == "agent":
        return f"sub-agent{through}"
    if turn.is_notice:
        return "notice"
    if turn.kind == "context":
        return "given to the run as context"
    if turn.kind == "aside":
        return "the user's own tool"
    if turn.kind in ("error", "stop", "critique", "answer") and turn.speaker and not turn.depth:
        return caller(turn)
    if turn.to_agent:
        return f"to {_name(turn.to_agent)}"
    return turn.kind if turn.kind == "user" and turn.speaker not in (None, "user") else ""


def failure(turn: Turn) -> str:
    """The word for a call or an agent that did not succeed."""
    if not (turn.failed and turn.kind in ("tool", "aside", "agent")):
        return ""
    return "declined" if any(mark.name == "declined" for mark in turn.incidents) else "failed"


def place(turn: Turn) -> str:
    """What evidence calls it. A prompt has no event of its own: it shares the next reply's."""
    has_event = turn.event_id and turn.kind not in ("system", "user", "context", "verdict")
    names = (
        turn.call_seq and f"call {turn.call_seq}",
        has_event and f"event {one_line(turn.event_id or '', 80)}",
    )
    return ", ".join(name for name in names if name)


def run_title(run: Row) -> str | None:
    """The name that its source gave it, or else the start of its prompt."""
    labels = json.loads(run["labels"] or "{}")
    return opening_words(str(labels.get("title") or run["prompt"] or ""), 140) or None


def opening_words(text: str, width: int) -> str:
    """A harness may put tagged context, such as the editor's open file, before the user's words."""
    context = _TAGGED_CONTEXT.match(text)
    return one_line(text[context.end() if context else 0 :], width)


def incident_text(mark: Mark, turn: Turn | None = None) -> str:
    """What there is to say beside the kind. A call's own turn shows its error already."""
    is_shown = turn and turn.failed and mark.name in ("tool_error", "declined", "provider_error")
    tokens = mark.tokens and plural(mark.tokens, "token")
    cost = mark.cost_usd and dollars(mark.cost_usd)
    amount = " and ".join(part for part in (tokens, cost) if part)
    effect = "the prompt shrank by {}" if mark.name == "compaction" else "{} wasted"
    parts = (not is_shown and one_line(mark.subject or "", 160), amount and effect.format(amount))
    return " · ".join(part for part in parts if part)


def caller(turn: Turn) -> str:
    return "Assistant" if turn.speaker in (None, "assistant") else _name(turn.speaker)


def mark_title(mark: Mark) -> str:
    name = mark.name.replace("_", " ")
    about = f" {one_line(mark.subject, 80)}" if mark.subject else ""
    if mark.kind == "note":
        return "Note" + (about and f":{about}")
    if mark.kind == "incident":
        return name.capitalize()
    if mark.kind == "answer":
        return f"A model's answer: {mark.name}"
    if mark.kind == "source":
        return f"Evidence for {name}{about}"
    if mark.kind == "contrast":
        return "Contrast with the passing trials"
    return "Failed check" if name == "unexplained" else f"{_MARKS[mark.kind]}: {name}{about}"


def telling_grades(run: Transcript) -> list[Row]:
    """The grades that say more than the run's outcome and reason do."""
    said = (None, run.facts["reason"])
    return [
        row for row in run.grades if row["scorer"] or row["answer"] or row["reason"] not in said
    ]


def own_reason(run: Transcript) -> str | None:
    """The verdict's reason, unless it is shown as a grader's."""
    reason: str | None = run.facts["reason"]
    return None if any(row["reason"] == reason for row in telling_grades(run)) else reason


def grade_summary(grade: Row) -> str:
    score = None if grade["score"] is None else f"score {grade['score']:g}"
    verdict = {True: "pass", False: "fail", None: None}[grade["passed"]]
    aside = None if grade["decides"] else "does not decide the verdict"
    return ", ".join(filter(None, (verdict, score, aside))) or "no score"


def checks_of(run: Transcript) -> list[tuple[bool | None, str]]:
    """What the graders and the task's spec checked, failures first."""
    checks = [
        (check["passed"], f"Expected {check['expected']}, {joint} {check['observed']}.")
        for check in run.checks
        for joint in ["and" if check["passed"] else "but"]
    ]
    for grade in run.grades:
        for check in json.loads(grade["checks"] or "[]"):
            name = (
                f"{str(check.get('kind') or 'check').replace('_', ' ')} {check.get('name') or ''}"
            )
            notes = (check.get("reason"), check.get("counts") is False and "(does not count)")
            passed = check.get("passed") if isinstance(check.get("passed"), bool) else None
            checks.append((passed, ": ".join(map(str, filter(None, (name.strip(), *notes))))))
    unsaid = (check for check in checks if check[1] != run.facts["reason"])
    return sorted(unsaid, key=lambda check: (False, None, True).index(check[0]))


def readable(text: str) -> str:
    """Printable text, less the colour codes and line ends of the terminal that it came from."""
    if text.isprintable():
        return text
    return printable(_COLOUR_CODES.sub("", text).replace("\r\n", "\n"))


@lru_cache(maxsize=1024)
def _name(name: str | None) -> str:
    return one_line(name or "(no name)", 120)
