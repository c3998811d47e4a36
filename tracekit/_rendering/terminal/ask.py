"""What `ask` and `review` print at a terminal."""

from tracekit._analysis.answer import Answer
from tracekit._analysis.answers import Tally
from tracekit._analysis.review import Subject
from tracekit._analysis.run_ids import ShortIds
from tracekit._rendering.answers import rate_cells, review_remarks
from tracekit._rendering.figures import percent
from tracekit._rendering.formats import one_line
from tracekit._rendering.terminal import print_fields, print_table, say

_MOST_DISAGREEMENTS = 20


def print_answers(answer: Answer[Tally]) -> None:
    for heading, rows in (("answer", answer.details.answers), ("mode", answer.details.modes)):
        if rows:
            print_table(
                [
                    {
                        f"the model's {heading}": row["value"],
                        "runs": f"{row['runs']:,}",
                        "share": percent(row["share"]),
                    }
                    for row in rows
                ]
            )
            say()
    for row in answer.details.modes or answer.details.answers:
        if row["value"] != "no":
            example = answer.short_ids[row["run_id"]]
            say(one_line(f"{row['value']}, for example {example}"), "bold")
            fields = {"Reason": row["reason"], "Quote": row["quote"] and f'"{row["quote"]}"'}
            if answer.details.modes:
                fields = {"Meaning": row["about"]} | fields
            print_fields([(name, one_line(text, 400)) for name, text in fields.items() if text])
            say()
    say("--format csv gives each run's answer, and `tracekit show RUN` marks its quote.", "dim")


def print_sample(answer: Answer[Subject]) -> None:
    subject = answer.details
    say(subject.text + "\n", "bold")
    print_table([{"run_id": answer.short_ids[row["run_id"]]} for row in answer.rows])
    say(
        f"\nAnswer {', '.join(subject.choices)} or unclear for each, without looking at what the "
        "model said: by keyboard under Review in `tracekit serve`, or in a file. --format csv "
        "writes that file, and --labels reads it."
    )


def print_review(answer: Answer[ShortIds]) -> None:
    print_table(list(map(rate_cells, answer.rows)))
    for remark in review_remarks(answer.rows):
        say("\n" + remark)
    if differing := answer.rows[0]["disagreements"]:
        say()
        print_table(
            [
                {
                    "run_id": answer.details[row["run_id"]],
                    "it said": row["said"],
                    "you said": row["review"],
                    "its reason": row["reason"] or "",
                }
                for row in differing[:_MOST_DISAGREEMENTS]
            ]
        )
        if differing[_MOST_DISAGREEMENTS:]:
            say("--format json gives all of the disagreements.", "dim")
