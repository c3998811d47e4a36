"""The words for a model's answers, which the terminal and the pages share."""

from tracekit._analysis.answers import WHY
from tracekit._rendering.figures import plural
from tracekit._sql import Row

MODEL_READING = "A model's reading, not a rule's finding"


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


def reading_name(reading: Row) -> str:
    """Of an entry of a failure group's `model_readings`."""
    return ", ".join(filter(None, (reading["mode"], reading["fault"])))
