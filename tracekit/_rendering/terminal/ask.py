"""What `ask` and `review` print at a terminal."""

from tracekit._analysis.answer import Answer
from tracekit._analysis.answers import Tally
from tracekit._analysis.review import Subject
from tracekit._analysis.run_ids import ShortIds
from tracekit._rendering.figures import UNKNOWN, interval, percent, plural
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
    first = answer.rows[0]
    print_table(
        [
            {
                "answer": row["answer"],
                "runs": f"{row['runs']:,}",
                "rate": percent(row["rate"]),
                "reviewed": f"{row['reviewed']:,}",
                "corrected rate": percent(row["corrected_rate"]) if row["reviewed"] else UNKNOWN,
                "95% interval": interval(row["ci_low"], row["ci_high"]),
            }
            for row in answer.rows
        ]
    )
    if unsupported := first["unsupported"]:
        say(f"\nThe rate does not count {plural(unsupported, 'unsupported answer')}.")
    if not first["reviewed"]:
        return
    differing = first["disagreements"]
    agreed = f"{first['reviewed'] - len(differing):,} of {plural(first['reviewed'], 'review')}"
    say(f"\nThe answers agree with {agreed} ({percent(first['agreement'])}).")
    if differing:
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
    widest = max(answer.rows, key=lambda row: row["ci_high"] - row["ci_low"])
    if widest["more_reviews"]:
        now, then = (100 * w for w in (widest["ci_high"] - widest["ci_low"], widest["width_after"]))
        say(
            f"\n{plural(widest['more_reviews'], 'more review')} would narrow the interval from "
            f"{now:.0f} points to about {then:.0f}, if they go as these did."
        )
