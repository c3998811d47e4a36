"""What `explain` prints at a terminal."""

from collections.abc import Mapping

from rich.text import Text

from tracekit._analysis.answer import Answer
from tracekit._rendering.answers import answer_fields, answer_title
from tracekit._rendering.figures import plural
from tracekit._rendering.formats import one_line
from tracekit._rendering.terminal import print_fields, say
from tracekit._rendering.terminal.tree import print_heading
from tracekit._sql import Row

_QUOTE_WIDTH = 300
_OTHER_FINDINGS = 3
_DIVERGENCES = 3
_SAID_LABELS = {
    "phantom_action": "Claim",
    "lost_fact": "Handed on",
    "empty_handoff": "Handed on",
}
BASIS_WORDS = {
    "trace": "the run's own trace",
    "reference": "what the task's reference or spec expects",
    "grader": "the grader's word",
}


def said_label(cause: str | None) -> str:
    return _SAID_LABELS.get(cause or "", "Said")


def contrast_note(run: Row) -> str:
    trials = plural(run["passing_trials"], "passing trial")
    return f"A contrast with the {trials} of this task, not a proven cause:"


def print_explanation(answer: Answer[None]) -> None:
    (run,) = answer.rows
    print_heading(run)
    fields: list[tuple[str, str | Text]] = []
    # The evidence lists the tests, so the first line can say how they failed.
    lists_tests = run["basis"] == "grader" and run["topic"] != run["subject"]
    if run["cause"]:
        named = run["topic"] if lists_tests else run["subject"]
        subject = f": {named}" if named else ""
        fields += [
            ("Cause", one_line(run["cause"] + subject)),
            ("Evidence", _quote(run["evidence"], 700)),
        ]
    if run["basis"]:
        fields.append(("Rests on", BASIS_WORDS[run["basis"]]))
    if run["seen"]:
        fields.append(("Tool result", _around(run["seen"], run["subject"])))
    if run["said"] is not None:
        fields.append((said_label(run["cause"]), f'"{_quote(run["said"])}"'))
    if run["event_id"]:
        path = run["path"] if len(run["path"]) < 8 else [*run["path"][:3], "…", *run["path"][-3:]]
        fields.append(("Where", one_line(" → ".join([*path, f"event {run['event_id']}"]))))
    if (
        run["reason"]
        and not lists_tests
        and run["reason"] not in (run["evidence"] or "")
        and run["outcome"] != "incomplete"
        and (run["basis"] in (None, "trace") or not run["reason"].endswith("no reason given."))
    ):
        fields.append(("Verdict", _quote(run["reason"])))
    elif run["outcome"] == "ungraded":
        fields.append(("Verdict", "None. Grade it with a grade event, --grades or --tasks."))
    others = list(zip(run["other_findings"], run["other_event_ids"], strict=True))
    fields += [
        ("Also seen", (f"At event {one_line(event_id)}: " if event_id else "") + _quote(evidence))
        for evidence, event_id in others[:_OTHER_FINDINGS]
    ]
    if others[_OTHER_FINDINGS:]:
        fields.append(("", f"… and {len(others) - _OTHER_FINDINGS:,} more in the `findings` view."))
    if not run["has_content"] and "Content is absent" not in (run["evidence"] or ""):
        fields.append(
            ("Content", "Absent from this trace, so the detectors that read text are quiet.")
        )
    elif not run["cause"] and not others:
        fields.append(("Findings", "None."))
    fields += [
        ("Note", _quote(f"[{note['tag']}] {note['text']}" if note["tag"] else note["text"], 700))
        for note in run["notes"]
    ]
    if run["dataset"] and not (run["task"] or "").startswith(run["dataset"]):
        fields.append(("Data set", one_line(run["dataset"])))
    print_fields(fields)
    for said in run["model_answers"]:
        say("\n" + one_line(answer_title(said)), "bold")
        print_fields([(f"  {name}", _quote(text, 700)) for name, text in answer_fields(said)])
    if run["divergences"]:
        say("\n" + contrast_note(run))
        print_fields(
            [
                (f"  {each['kind']}", _quote(each["evidence"]) + _at(each["event_id"]))
                for each in run["divergences"][:_DIVERGENCES]
            ]
        )
    if run["outcome"] != "pass" and (run["basis"] != "reference" or run["nearest_run_id"]):
        say()
        _print_parting(run, answer.short_ids)


def _print_parting(run: Row, short: Mapping[str, str]) -> None:
    if run["nearest_run_id"] is None:
        if run["has_content"]:
            say("There is no passing run of this task to compare it with.")
        return
    own, nearest = (short[run[key]] for key in ("run_id", "nearest_run_id"))
    if run["parts_at"] is None:
        say(one_line(f"The most similar passing run, {nearest}, made the same tool calls."))
        return
    if run["basis"] == "reference":
        say(one_line(f"Beside a passing run: tracekit diff {own} {nearest}"), "dim", wrap=False)
        return
    say(one_line(f"It parts from the most similar passing run at tool call {run['parts_at']}:"))
    print_fields(
        [
            (name, _quote(run[key] or "(no further call)"))
            for name, key in (("  this run", "own_call"), ("  passing", "nearest_call"))
        ]
    )
    say(one_line(f"In full: tracekit diff {own} {nearest}"), "dim", wrap=False)


def _at(event_id: str | None) -> str:
    return f" (event {one_line(event_id)})" if event_id else ""


def _quote(text: str, width: int = _QUOTE_WIDTH) -> str:
    return one_line(text, width)


def _around(text: str, subject: str | None) -> Text:
    """The part of a long result that holds the subject, with the subject marked."""
    start = max(0, text.find(subject or "") - _QUOTE_WIDTH // 2) if len(text) > _QUOTE_WIDTH else 0
    shown = Text(("…" if start else "") + _quote(text[start:]))
    if subject:
        shown.highlight_words([subject], "reverse")
    return shown
