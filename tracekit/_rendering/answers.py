"""The words for a model's answers, which the terminal and the pages share."""

from collections.abc import Iterator, Sequence

from tracekit._analysis.answers import WHY
from tracekit._rendering.figures import UNKNOWN, interval, percent, plural
from tracekit._sql import Row

MODEL_READING = "A model's reading, not a rule's finding"


def verdict_mark(run: Row) -> str:
    """To follow a run's outcome. _verdicts.sql opens the reason of such a verdict this way."""
    return " (a model's verdict)" * (run["reason"] or "").startswith("A model's verdict: ")


def answer_title(said: Row) -> str:
    if said["name"] == WHY:
        return f"{MODEL_READING} ({said['model']})"
    decides = ", which decides the verdict" * said["is_verdict"]
    return f"A model's answer to {said['name']} ({said['model']}){decides}"


def answer_fields(said: Row) -> list[tuple[str, str]]:
    given = said["counted_as"]
    if given == "unsupported":
        given = f"unsupported: it said {said['answer']}, but gave no quote that is in the run"
    quote = said["quote"] and f"“{said['quote']}”"
    if quote and not said["supported"]:
        quote += " (not found)"
    elif quote and said["event_id"]:
        quote += f" (event {said['event_id']})"
    limits = (
        said["left_out_chars"] and f"{plural(said['left_out_chars'], 'character')} were left out.",
        said["parts"] > 1 and f"The run was read in {said['parts']} parts.",
        said["is_stale"] and "The run has changed since.",
    )
    fields = {
        "At fault" if said["name"] == WHY else "Answer": given,
        "Mode": said["mode"],
        "Reason": said["reason"],
        "Quote": quote,
        "Repair": said["repair"],
        "Limits": " ".join(filter(None, limits)),
    }
    return [(name, text) for name, text in fields.items() if text]


def rate_cells(row: Row) -> dict[str, str]:
    return {
        "answer": row["answer"],
        "runs": f"{row['runs']:,}",
        "rate": percent(row["rate"]),
        "reviewed": f"{row['reviewed']:,}",
        "corrected rate": percent(row["corrected_rate"]) if row["reviewed"] else UNKNOWN,
        "95% interval": interval(row["ci_low"], row["ci_high"]),
    }


def review_remarks(rows: Sequence[Row]) -> Iterator[str]:
    first = rows[0]
    if first["unsupported"]:
        yield f"The rate does not count {plural(first['unsupported'], 'unsupported answer')}."
    if reviewed := first["reviewed"]:
        agreed = f"{reviewed - len(first['disagreements']):,} of {plural(reviewed, 'review')}"
        yield f"The answers agree with {agreed} ({percent(first['agreement'])})."
        widest = max(rows, key=lambda row: row["ci_high"] - row["ci_low"])
        if widest["more_reviews"]:
            yield (
                f"{plural(widest['more_reviews'], 'more review')} would narrow the interval from "
                f"{100 * (widest['ci_high'] - widest['ci_low']):.0f} points to about "
                f"{100 * widest['width_after']:.0f}, if they go as these did."
            )
