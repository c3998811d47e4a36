"""A run as the model gets to read it, with its secrets replaced."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from tracekit._analysis.run_ids import OF_RUNS, rows_by_run
from tracekit._analysis.show.transcript import Transcript, transcripts
from tracekit._analysis.show.turn import Turn
from tracekit._asking.questions import Question
from tracekit._rendering import turns as wording
from tracekit._secrets import Redactor, digest_of
from tracekit._sql import Connection, Row

_RUNS_AT_ONCE = 200
_MOST_LISTED = 30
_LAST_CALLS = f"""select run_id, stop_reason, output_tokens
    from llm_calls join event_tree using (run_id, event_id) {OF_RUNS}
    qualify position = max(position) over (partition by run_id)"""


@dataclass(frozen=True)
class Passage:
    """One turn. Only `text` and `result` are the run's own words."""

    number: int
    heading: str
    text: str
    result: str | None = None
    event_id: str | None = None
    seq: int | None = None
    is_users: bool = False


@dataclass(frozen=True)
class Material:
    run_id: str
    events: int
    # Of the run's words, and of its verdict if that is told. What rules found is left out, since
    # it changes with other runs and with releases.
    digest: str
    passages: list[Passage]
    # The grader's report, which can be quoted too, and what the rules found, which cannot.
    report: list[Passage]
    known: list[Passage]


def materials(
    connection: Connection, run_ids: Sequence[str], question: Question, redactor: Redactor
) -> Iterator[Material]:
    for start in range(0, len(run_ids), _RUNS_AT_ONCE):
        some = run_ids[start : start + _RUNS_AT_ONCE]
        files, patches = (
            rows_by_run(connection, f"from {view} {OF_RUNS} order by path", some)
            for view in ("changed_files", "patches")
        )
        calls = rows_by_run(connection, _LAST_CALLS, some)
        for run_id, run in transcripts(connection, some).items():
            turns = [turn for turn in run.turns[:-1] if not replace(turn, marks=[]).is_silent]
            said = [(each.text, each.reasoning, each.tool_name, each.arguments) for each in turns]
            verdict = question.with_verdict and run.turns[-1].text
            secrets_before = redactor.count
            passages = list(_passages(turns, run.facts, question, redactor))
            report = _report(run, patches[run_id], question) if question.with_verdict else {}
            # A rule's excerpt may hold half a secret, which no pattern would find.
            quoting = redactor.count == secrets_before
            leads = (files[run_id], calls[run_id], passages, quoting)
            known = _known(run, *leads) if question.is_why else {}
            graded_at = run.turns[-1].event_id
            yield Material(
                run_id,
                run.facts["events"],
                digest_of(json.dumps([said, verdict])),
                passages,
                _sections(report, redactor, graded_at),
                _sections(known, redactor, None),
            )


def _passages(
    turns: list[Turn], facts: Row, question: Question, redactor: Redactor
) -> Iterator[Passage]:
    def shown(text: str | None) -> str:
        return wording.readable(redactor.text(_unescaped(text or ""))).strip()

    def unnamed(agent: str | None) -> str | None:
        """An agent is often named after its side."""
        is_side = agent in (facts["architecture"], facts["model"], facts["framework"])
        return "agent" if agent and is_side and not question.with_verdict else agent

    if facts["prompt"] and not any(turn.kind == "user" for turn in turns):
        turns = [Turn("user", text=facts["prompt"]), *turns]
    event_id = next((turn.event_id for turn in turns if turn.event_id), None)
    last_thought = None
    for number, turn in enumerate(turns, start=1):
        event_id = turn.event_id or event_id
        turn = replace(turn, speaker=unnamed(turn.speaker), to_agent=unnamed(turn.to_agent))
        is_call = turn.kind in ("tool", "aside")
        title = f"Tool call by {wording.caller(turn)}" if is_call else wording.title(turn)
        remarks = {
            wording.subtitle(turn): True,
            "failed": is_call and turn.failed,
            "no result was recorded": is_call and turn.text is None,
            "with no text": turn.kind == "assistant" and not (turn.text or "").strip(),
        }
        heading = ", ".join(
            [title, *(words for words, holds in remarks.items() if words and holds)]
        )
        call = f"{shown(turn.tool_name)} {shown(turn.arguments)}".strip()
        # Some logs repeat a reply's reasoning with each of its calls.
        is_new = turn.reasoning not in (None, "", last_thought)
        thought = f"<reasoning>{shown(turn.reasoning)}</reasoning>" if is_new else ""
        last_thought = turn.reasoning or last_thought
        text = "\n".join(filter(None, (thought, call, "" if is_call else shown(turn.text))))
        result = shown(turn.text) if is_call and turn.text is not None else None
        is_users = turn.kind == "user"
        yield Passage(number, shown(heading), text, result, event_id, turn.seq, is_users)


def _unescaped(text: str) -> str:
    """JSON may spell letters as \\u00e9, which a model would quote as the letter."""
    if "\\u" in text:
        with suppress(ValueError, RecursionError):
            return json.dumps(json.loads(text), ensure_ascii=False)
    return text


def _report(run: Transcript, patches: list[Row], question: Question) -> dict[str, list[str]]:
    facts = run.facts
    graders = [
        f"{grade['scorer'] or 'Grader'}: {wording.grade_summary(grade)}."
        + f"\nThe answer that it graded: {grade['answer']}" * _is_news(grade["answer"], facts)
        + f"\nIts reason: {grade['reason']}" * bool(grade["reason"])
        for grade in wording.telling_grades(run)
    ]
    words = {True: "passed", False: "FAILED", None: "unknown"}
    checks = [f"{words[passed]}: {text}" for passed, text in wording.checks_of(run)]
    report = {
        "Verdict": [": ".join(filter(None, (facts["outcome"], wording.own_reason(run)))), *graders],
        "The grader's checks": _first(checks),
        "What the grader printed": [grade["output"] for grade in run.grades if grade["output"]],
    }
    if question.is_why:
        return report | {"The submitted patch": [patch["diff"] for patch in patches]}
    return report | {"Side": [f"{k}: {facts[k]}" for k in ("architecture", "model") if facts[k]]}


def _is_news(graded: str | None, facts: Row) -> bool:
    return bool(graded) and graded != facts["final_output"]


def _known(
    run: Transcript, files: list[Row], calls: list[Row], passages: list[Passage], quoting: bool
) -> dict[str, list[str]]:
    numbers = {passage.event_id: passage.number for passage in passages}

    def lead(row: Row) -> str:
        place = f" (turn {numbers[row['event_id']]})" if row["event_id"] in numbers else ""
        return f"{row['kind']}{place}" + f": {row['evidence']}" * quoting

    changes = [f"{row['change']} {row['path']}" + " (a test)" * row["is_test"] for row in files]
    last = calls[-1] if calls else {}
    ending = {
        "The last model call's stop reason": last.get("stop_reason"),
        "The last model call's output tokens": last.get("output_tokens"),
        "The run's seconds": run.facts["duration_s"],
    }
    return {
        "How it ended": [f"{name}: {value}" for name, value in ending.items() if value is not None],
        "What rules found; leads, not proven causes": _first(list(map(lead, run.findings))),
        "How it differs from passing trials of the task": list(
            map(lead, run.explanation["divergences"])
        ),
        "Files that it changed": _first(changes),
    }


def _first(lines: list[str]) -> list[str]:
    rest = len(lines) - _MOST_LISTED
    return lines[:_MOST_LISTED] + [f"[… and {rest:,} more]"] * (rest > 0)


def _sections(
    sections: dict[str, list[str]], redactor: Redactor, event_id: str | None
) -> list[Passage]:
    return [
        Passage(0, heading, wording.readable("\n".join(map(redactor.text, lines))), None, event_id)
        for heading, lines in sections.items()
        if lines
    ]
