"""A run's conversation with its verdict, and with what was found marked where it happened."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter

from tracekit._analysis.answer import Answer, answer
from tracekit._analysis.explain import explanations
from tracekit._analysis.ordering import grouped
from tracekit._analysis.run_ids import OF_RUNS, facts, find_run, rows_by_run
from tracekit._analysis.show.coding import Edit, Work, work_by_run
from tracekit._analysis.show.turn import Mark, Turn
from tracekit._analysis.show.turns import turns_by_run
from tracekit._analysis.show.values import Path, path_of
from tracekit._sql import Connection, Row

_COLUMNS = {
    "run_id": "varchar",
    **dict.fromkeys(("seq", "depth"), "bigint"),
    **dict.fromkeys(("kind", "speaker", "to_agent", "text", "reasoning"), "varchar"),
    **dict.fromkeys(("tool_name", "arguments"), "varchar"),
    "failed": "boolean",
    **dict.fromkeys(("agent_id", "event_id"), "varchar"),
    **dict.fromkeys(("findings", "notes"), "varchar[]"),
}
# Of the turns that share an event, the one that it is most likely to mean.
_LIKELIEST = {"assistant": 0, "error": 0, "tool": 1, "agent": 2}


@dataclass(frozen=True)
class Transcript:
    facts: Row
    explanation: Row
    # The last turn is the verdict.
    turns: list[Turn]
    work: Work
    findings: list[Row]
    violations: list[Row]
    grades: list[Row]
    checks: list[Row]
    judges: list[Row]
    notes: list[Row]
    incidents: list[Row]

    @property
    def cause_step(self) -> int | None:
        """The place in `turns` at which the cause is marked."""
        marks = ((step, mark) for step, turn in enumerate(self.turns) for mark in turn.marks)
        return next((step for step, mark in marks if mark.kind == "cause"), None)


def as_answer(connection: Connection, run: Transcript) -> Answer[Transcript]:
    return answer(connection, _rows(run), _COLUMNS, details=run)


def transcript(connection: Connection, run: str) -> Transcript:
    run_id = find_run(connection, run)
    return transcripts(connection, [run_id])[run_id]


def transcripts(connection: Connection, run_ids: Sequence[str]) -> dict[str, Transcript]:
    known = facts(connection, run_ids)
    run_ids = [run_id for run_id in run_ids if run_id in known]
    told, turns = explanations(connection, run_ids), turns_by_run(connection, run_ids)
    findings, violations, grades, checks, judges, notes, incidents = (
        rows_by_run(connection, query, run_ids)
        for query in (
            f"from findings {OF_RUNS} order by seq",
            f"from violations {OF_RUNS} order by rule, detail, event_id",
            f"from grades {OF_RUNS} order by not decides, seq",
            f"from task_checks {OF_RUNS} order by seq",
            f"from side_calls {OF_RUNS} and party = 'judge' and kind = 'llm' order by seq",
            f"from notes {OF_RUNS} order by seq",
            f"from incidents {OF_RUNS} order by kind, subject, event_id",
        )
    )
    work = work_by_run(connection, run_ids)
    result = {
        run_id: Transcript(
            known[run_id],
            told[run_id],
            _framed(turns[run_id], known[run_id], grades[run_id]),
            work[run_id],
            *(
                rows[run_id]
                for rows in (findings, violations, grades, checks, judges, notes, incidents)
            ),
        )
        for run_id in run_ids
    }
    for run in result.values():
        _place_work(run)
    _place_marks(connection, result)
    return result


def _place_work(run: Transcript) -> None:
    coding = {row["call_seq"] for row in run.work.actions}
    edits = grouped(run.work.edits, itemgetter("call_seq"))
    for turn in run.turns:
        if turn.call_seq in coding:
            turn.is_coding = True
            turn.edits = [
                Edit(row["path"], row["form"], row["old_text"], row["new_text"])
                for row in edits[turn.call_seq]
            ]


def _rows(run: Transcript) -> Iterator[Row]:
    own = [name for name in _COLUMNS if name in Turn.__slots__]
    for turn in run.turns:
        found = (mark for mark in turn.marks if mark.kind not in ("source", "note", "answer"))
        notes = (mark for mark in turn.marks if mark.kind == "note")
        yield {name: getattr(turn, name) for name in own} | {
            "run_id": run.facts["run_id"],
            "findings": [f"{mark.name}: {mark.text}" for mark in found],
            "notes": [": ".join(filter(None, (mark.subject, mark.text))) for mark in notes],
        }


def _framed(turns: list[Turn], run: Row, grades: list[Row]) -> list[Turn]:
    """Adds the run's answer if no message holds it, and the verdict."""
    answer = (run["final_output"] or "").strip()
    if answer and not any(answer in (turn.text or "") for turn in reversed(turns)):
        turns.append(Turn("answer", _last_position(turns), text=answer))
    reason = f": {run['reason']}" if run["reason"] else ""
    verdict = Turn("verdict", _last_position(turns), text=run["outcome"] + reason)
    verdict.event_id = grades[0]["event_id"] if grades else None
    verdict.failed = run["outcome"] == "fail"
    return [*turns, verdict]


def _last_position(turns: list[Turn]) -> int:
    return max((turn.position for turn in turns), default=0) + 1


def _marks(run: Transcript) -> Iterator[tuple[Mark, str | None]]:
    """Each mark, with the words that it quotes from its turn."""
    why = run.explanation
    if why["cause"] and (why["cause"] != "unexplained" or why["event_id"]):
        evidence = why["evidence"] or ""
        path = _wrong_value(why["argument_path"], why["actual"])
        cause = Mark("cause", why["cause"], why["subject"], evidence, why["event_id"], path=path)
        yield cause, why["said"]
        for name, words in (("expected", "The expected value"), ("actual", "The value used")):
            if event_id := why[f"{name}_event_id"]:
                text = f"{words}, {why[name]}, first appears here."
                yield Mark("source", why["cause"], None, text, event_id), why[name].strip('"')
    for row in run.findings:
        if (row["kind"], row["evidence"]) != (why["cause"], why["evidence"]):
            evidence = row["evidence"] or ""
            path = _wrong_value(row["path"], row["actual"])
            found = Mark(
                "finding", row["kind"], row["subject"], evidence, row["event_id"], path=path
            )
            yield found, row["said"]
        if row["source_event_id"] not in (None, row["event_id"]):
            yield Mark("source", row["kind"], row["subject"], "", row["source_event_id"]), None
    for row in run.violations:
        yield Mark("violation", row["rule"], None, row["detail"] or "", row["event_id"]), None
    for row in why["divergences"][:1]:
        yield Mark("contrast", row["kind"], row["subject"], row["evidence"], row["event_id"]), None
    for row in run.notes:
        place = (row["event_id"], row["message_seq"])
        yield Mark("note", row["note_id"], row["tag"], row["text"] or "", *place), None
    for row in why["model_answers"]:
        if row["supported"]:
            text = f"{row['answer']}. {row['reason'] or ''} It quotes “{row['quote']}”"
            place = (row["event_id"], row["message_seq"])
            yield Mark("answer", row["name"], None, text, *place, quote=row["quote"]), None
    for row in run.incidents:
        wasted = {name: row[name] for name in ("tokens", "cost_usd")}
        yield Mark("incident", row["kind"], row["subject"], "", row["event_id"], **wasted), None


def _wrong_value(json_path: str | None, actual: str | None) -> Path | None:
    """Where a value is missing, what stands at its place is not to blame."""
    return path_of(json_path) if json_path and actual is not None else None


def _place_marks(connection: Connection, runs: dict[str, Transcript]) -> None:
    elsewhere = defaultdict(list)
    for run_id, run in runs.items():
        marks = list(_marks(run))
        marked = {mark.event_id for mark, _ in marks} - {None}
        holders = defaultdict(list)
        for turn in run.turns if marked else ():
            own = (turn.event_id, turn.other_event_id, turn.handoff_event_id)
            for event_id in marked.intersection(own):
                holders[event_id].append(turn)
        for mark, said in marks:
            if mark.event_id is None:
                run.turns[-1].add(mark)
            elif mark.event_id in holders:
                _likeliest(holders[mark.event_id], mark, said).add(mark)
            elif mark.kind == "source" and (first := _first_to_say(run.turns, said)):
                first.add(mark)
            else:
                elsewhere[run_id].append(mark)
    if elsewhere:
        _place_between_turns(connection, runs, elsewhere)


def _first_to_say(turns: list[Turn], said: str | None) -> Turn | None:
    """A system prompt comes last, as it holds so much."""
    holding = [turn for turn in turns if said and said.lower() in (turn.text or "").lower()]
    return min(holding, key=lambda turn: turn.kind == "system", default=None)


def _likeliest(turns: list[Turn], mark: Mark, said: str | None) -> Turn:
    if mark.kind == "source" and (turn := _first_to_say(turns, said)):
        return turn
    tool = (mark.subject or "").partition(":" if mark.kind == "incident" else ".")[0]
    quoted = (said or "").strip()[:40]
    return min(
        reversed(turns),
        key=lambda turn: (
            mark.seq not in (None, turn.seq),
            not (turn.kind == "tool" and turn.tool_name in (tool, mark.subject)),
            mark.name in ("tool_error", "declined") and not (turn.failed and not turn.incidents),
            not (quoted and (turn.text or "").strip().startswith(quoted)),
            not (said is not None and turn.is_handoff),
            _LIKELIEST.get(turn.kind, len(_LIKELIEST)),
        ),
    )


def _place_between_turns(
    connection: Connection, runs: dict[str, Transcript], marks: dict[str, list[Mark]]
) -> None:
    """An event that says nothing, such as a settlement, is marked at its agent's turn before it."""
    query = f"""select run_id, event_id, position, agent_id, event_type
        from (from event_tree {OF_RUNS}) join (from events {OF_RUNS}) using (run_id, event_id)
        where event_id in (select unnest($events::varchar[]))"""
    wanted = list({mark.event_id for each in marks.values() for mark in each})
    rows = connection.execute(query, {"runs": list(marks), "events": wanted}).fetchall()
    places = {(run_id, event_id): rest for run_id, event_id, *rest in rows}
    for run_id, own in marks.items():
        turns = runs[run_id].turns
        by_agent = defaultdict(list)
        for turn in sorted(turns, key=lambda turn: turn.position):
            for agent_id in {turn.agent_id, None} if not turn.repeats else ():
                by_agent[agent_id].append(turn)
        for mark in own:
            position, agent_id, event_type = places.get((run_id, mark.event_id), (0, None, "grade"))
            near = turns[-1:] if event_type == "grade" else by_agent[agent_id] or by_agent[None]
            before = bisect_right(near, position, key=lambda turn: turn.position)
            near[max(before - 1, 0)].add(mark)
