"""A search's hits in a terminal, run by run."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import itemgetter

from rich.text import Text

from tracekit._rendering.figures import plural
from tracekit._rendering.formats import Row, one_line, printable
from tracekit._rendering.terminal import print_fields, say, styled

_LABEL_CHARS = len("  reasoning")


def print_hits(rows: Sequence[Row], short_ids: Mapping[str, str]) -> None:
    for run_id, of_run in groupby(rows, itemgetter("run_id")):
        hits = list(of_run)
        say(_heading(short_ids.get(run_id, run_id), hits[0]))
        fields: list[tuple[str, str | Text]] = [(_label(hit), _snippet(hit)) for hit in hits]
        if more := hits[0]["run_hits"] - len(hits):
            fields.append(("", Text(f"and {more:,} more", "dim")))
        print_fields(fields)
        say()


def print_total(hits: int, runs: int, shown_runs: int, shown_hits: int) -> None:
    total = f"{plural(hits, 'hit')} in {plural(runs, 'run')}."
    if shown_runs < runs:
        total += f" These are the first {shown_runs:,}; --limit N shows more runs."
    if shown_hits < hits:
        total += " --format csv gives every hit."
    say(f"{total} `tracekit show RUN` prints a run's conversation.")


def _heading(name: str, hit: Row) -> Text:
    named = [f"{key} {hit[key]}" for key in ("task", "trial") if hit[key] is not None]
    facts = " · ".join(one_line(each, 60) for each in (hit["architecture"], *named) if each)
    return Text.assemble((one_line(name), "bold"), "  ", styled(hit["outcome"]), "  ", facts)


def _label(hit: Row) -> str:
    return f"  {hit['role'] if hit['part'] == 'text' else hit['part']}".ljust(_LABEL_CHARS)


def _snippet(hit: Row) -> Text:
    before, match, after = (printable(hit[name] or "") for name in ("before", "match", "after"))
    return Text.assemble(before.lstrip(), (match, "bold yellow"), after.rstrip())
