"""A search's hits in a terminal, run by run."""

from itertools import groupby
from operator import itemgetter

from rich.text import Text

from tracekit._analysis.answer import Answer
from tracekit._rendering.figures import plural
from tracekit._rendering.formats import one_line, printable
from tracekit._rendering.terminal import print_fields, say, styled
from tracekit._sql import Row

_LABEL_CHARS = len("  reasoning")


def print_hits(answer: Answer[tuple[int, int]], events: bool) -> None:
    rows, (all_hits, runs) = answer.rows, answer.details
    for run_id, of_run in groupby(rows, itemgetter("run_id")):
        hits = list(of_run)
        say(_heading(answer.short_ids[run_id], hits[0]))
        fields: list[tuple[str, str | Text]] = [
            (_label(hit) + _event(hit) * events, _snippet(hit)) for hit in hits
        ]
        if more := hits[0]["run_hits"] - len(hits):
            fields.append(("", Text(f"and {more:,} more", "dim")))
        print_fields(fields)
        say()
    total = f"{plural(all_hits, 'hit')} in {plural(runs, 'run')}."
    if (shown_runs := len({row["run_id"] for row in rows})) < runs:
        total += f" These are the first {shown_runs:,}; --limit N shows more runs."
    if len(rows) < all_hits:
        total += " --format csv gives every hit."
    say(f"{total} `tracekit show RUN` prints a run's conversation.")


def _heading(name: str, hit: Row) -> Text:
    named = [f"{key} {hit[key]}" for key in ("task", "trial") if hit[key] is not None]
    facts = " · ".join(one_line(each, 60) for each in (hit["architecture"], *named) if each)
    return Text.assemble((one_line(name), "bold"), "  ", styled(hit["outcome"]), "  ", facts)


def _label(hit: Row) -> str:
    return f"  {hit['role'] if hit['part'] == 'text' else hit['part']}".ljust(_LABEL_CHARS)


def _event(hit: Row) -> str:
    return f" event {one_line(hit['event_id'], 80)}" if hit["event_id"] else ""


def _snippet(hit: Row) -> Text:
    before, match, after = (printable(hit[name] or "") for name in ("before", "match", "after"))
    return Text.assemble(before.lstrip(), (match, "bold yellow"), after.rstrip())
