"""What the commands about one run print at a terminal."""

import re
from collections.abc import Iterator, Mapping, Sequence

from rich.text import Text

from tracekit._rendering.figures import figure, plural
from tracekit._rendering.formats import Row, one_line
from tracekit._rendering.terminal import print_fields, print_table, say, styled
from tracekit._reports.one_run import call_text

_DEEPEST_INDENT = 12
_QUOTE_WIDTH = 300
_OTHER_FINDINGS = 3
_STEP_WORDS = {"agent": "", "llm": "model", "budget_refused": "refused by the pool"}
_CHANGE_MARKS = {"same": "=", "changed": "≠", "only_a": "A", "only_b": "B"}


def print_heading(run: Row) -> None:
    trial = None if run["trial"] is None else f"trial {run['trial']}"
    facts = filter(
        None, (run["architecture"], run["task"], trial, run["simulated"] and "simulated")
    )
    verdict = styled(run["outcome"])
    if run["failure_class"] not in (None, run["outcome"]):
        verdict.append(f" ({one_line(run['failure_class'])})")
    say(one_line(f"Run {run['run_id']}"), "bold")
    say(Text("".join(f"{one_line(fact)} · " for fact in facts)) + verdict)
    say()


def print_tree(rows: Sequence[Row], events: bool) -> None:
    lines = Text()
    for row, branch in zip(rows, _branches([row["depth"] for row in rows]), strict=True):
        kind = (
            row["kind"] if events else _STEP_WORDS.get(row["kind"], row["kind"].replace("_", " "))
        )
        lines.append(branch, "dim")
        lines.append(one_line(f"{kind} {row['name'] or ''}", 60), "bold" if not kind else "")
        lines.append(f"  {', '.join(_event_facts(row) if events else _step_facts(row))}", "dim")
        if row["status"] not in (None, "ok"):
            lines.append(f"  [{row['status']}]", "red")
        for finding in row["findings"]:
            lines.append(
                f"\n{re.sub('[├└]─', lambda m: '│ ' if '├' in m[0] else '  ', branch)}", "dim"
            )
            lines.append(f"! {one_line(finding, 60)}", "red")
        lines.append("\n")
    lines.rstrip()
    say(lines, wrap=False)


def print_story(story: Row, short: Mapping[str, str]) -> None:
    fields: list[tuple[str, str | Text]] = []
    if story["cause"]:
        subject = f": {story['subject']}" if story["subject"] else ""
        fields += [
            ("Cause", one_line(story["cause"] + subject)),
            ("Evidence", _quote(story["evidence"], 500)),
        ]
    if story["seen"]:
        fields.append(("Tool result", _around(story["seen"], story["subject"])))
    if story["said"] is not None:
        name = "Claim" if story["cause"] == "phantom_action" else "Handed on"
        fields.append((name, f'"{_quote(story["said"])}"'))
    if story["event_id"]:
        path = (
            story["path"]
            if len(story["path"]) < 8
            else [*story["path"][:3], "…", *story["path"][-3:]]
        )
        fields.append(("Where", one_line(" → ".join([*path, f"event {story['event_id']}"]))))
    if (
        story["reason"]
        and story["reason"] not in (story["evidence"] or "")
        and story["outcome"] != "incomplete"
    ):
        fields.append(("Verdict", _quote(story["reason"])))
    elif story["outcome"] == "ungraded":
        fields.append(("Verdict", "None. Grade it with a grade event, --grades or --tasks."))
    others = story["other_findings"]
    fields += [("Also seen", _quote(evidence)) for evidence in others[:_OTHER_FINDINGS]]
    if others[_OTHER_FINDINGS:]:
        fields.append(("", f"… and {len(others) - _OTHER_FINDINGS:,} more in the `findings` view."))
    if not story["has_content"] and "Content is absent" not in (story["evidence"] or ""):
        fields.append(
            ("Content", "Absent from this trace, so the detectors that read text are quiet.")
        )
    elif not story["cause"] and not others:
        fields.append(("Findings", "None."))
    print_fields(fields)
    if story["outcome"] != "pass":
        say()
        _print_parting(story, short)


def print_diff(rows: Sequence[Row], a: Row, b: Row) -> None:
    for side, run in (("A", a), ("B", b)):
        say(
            Text(one_line(f"{side}: {run['run_id']} {run['architecture'] or ''}") + " ")
            + styled(run["outcome"])
        )
    say()
    print_table(
        [
            {"": _CHANGE_MARKS[row["change"]], "A": _call(row, "a"), "B": _call(row, "b")}
            for row in rows
        ]
    )
    differing = sum(row["change"] != "same" for row in rows)
    say(
        f"\n{differing:,} of {plural(len(rows), 'row')} differ."
        if differing
        else "\nThe calls are the same."
    )


def _call(row: Row, side: str) -> str:
    if row[f"seq_{side}"] is None:
        return ""
    parts = (row[f"{name}_{side}"] for name in ("tool_name", "arguments", "failed"))
    return f"{row[f'seq_{side}']}. {call_text(*parts)}"


def _print_parting(story: Row, short: Mapping[str, str]) -> None:
    if story["nearest_run_id"] is None:
        say("There is no passing run of this task to compare it with.")
        return
    own, nearest = (short.get(story[key], story[key]) for key in ("run_id", "nearest_run_id"))
    if story["parts_at"] is None:
        say(one_line(f"The most similar passing run, {nearest}, made the same tool calls."))
        return
    say(one_line(f"It parts from the most similar passing run at tool call {story['parts_at']}:"))
    print_fields(
        [
            (name, _quote(story[key] or "(no further call)"))
            for name, key in (("  this run", "own_call"), ("  passing", "nearest_call"))
        ]
    )
    say(one_line(f"In full: tracekit diff {own} {nearest}"), "dim", wrap=False)


def _quote(text: str, width: int = _QUOTE_WIDTH) -> str:
    return one_line(text, width)


def _around(text: str, subject: str | None) -> Text:
    """The part of a long result that holds the subject, with the subject marked."""
    start = max(0, text.find(subject or "") - _QUOTE_WIDTH // 2) if len(text) > _QUOTE_WIDTH else 0
    shown = Text(("…" if start else "") + _quote(text[start:]))
    if subject:
        shown.highlight_words([subject], "reverse")
    return shown


def _step_facts(row: Row) -> Iterator[str]:
    if row["kind"] == "agent":
        yield f"{row['llm_calls']:,} model + {plural(row['tool_calls'], 'tool call')}"
    if row["tokens"] is not None:
        below = row["subtree_tokens"] not in (None, row["tokens"])
        yield f"{row['tokens']:,} tokens" + (
            f" ({row['subtree_tokens']:,} in all)" if below else ""
        )
    if row["duration_s"] is not None:
        yield figure("duration_s", row["duration_s"])


def _event_facts(row: Row) -> Iterator[str]:
    yield one_line(row["event_id"], 40)
    if row["start_s"] is not None:
        yield f"+{figure('start_s', row['start_s'])}"


def _branches(depths: Sequence[int]) -> list[str]:
    """The lines left of each row. Read from the bottom, it is known which levels go on below."""
    branches, going_on = [], [False] * (_DEEPEST_INDENT + 1)
    for depth in reversed(depths):
        level = min(depth, _DEEPEST_INDENT)
        trunk = "".join("│  " if going_on[above] else "   " for above in range(1, level))
        twig = ("├─ " if going_on[level] else "└─ ") if level else ""
        branches.append(trunk + twig + (f"({depth}) " if depth > level else ""))
        going_on[level:] = [True] + [False] * (_DEEPEST_INDENT - level)
    return branches[::-1]
