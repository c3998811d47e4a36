"""Why sides differ and how failures end, in words for the terminal and the overview alike."""

from collections.abc import Sequence

from tracekit._analysis.compare.conclusion import percents, points
from tracekit._analysis.compare.why import BEHAVIOURS
from tracekit._analysis.statistics.differences import TASKS_TO_GENERALISE
from tracekit._rendering.figures import UNKNOWN, figure, mean, percent, plural
from tracekit._sql import Row

_MOST_NAMED = 3
SCOPE = "Each side is measured on the tasks that both ran, without incomplete runs."


def causes(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row["aspect"] == "cause"]


def behaviours(rows: Sequence[Row]) -> list[Row]:
    """Endings too."""
    return [row for row in rows if row["aspect"] != "cause"]


def settled(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row["verdict"] != "inconclusive"]


def label(row: Row, among: Sequence[Row] = ()) -> str:
    """It says so if the row rests on fewer tasks than the others."""
    name = BEHAVIOURS[row["name"]][0] if row["aspect"] == "behaviour" else str(row["name"])
    is_narrow = any(other["tasks"] > row["tasks"] for other in among)
    tasks = f" ({plural(row['tasks'], 'task')})" * is_narrow
    ending = "ending, " if row["aspect"] == "ending" else ""
    return f"{ending}{name}{tasks}"


def difference_cells(row: Row) -> dict[str, str]:
    is_share = row["unit"] == "share"
    write, signed = (percent, points) if is_share else (mean, "{:+z.1f}".format)
    low, high = row["difference_low"], row["difference_high"]
    return {
        "A": write(row["mean_a"]),
        "B": write(row["mean_b"]),
        "A-B": signed(row["difference"]) + " pt" * is_share,
        "95% interval": UNKNOWN if low is None else f"{signed(low)} to {signed(high)}",
        "p": figure("p_value", row["p_adjusted"]),
        "A has": row["verdict"] if settled([row]) else "",
    }


def about_causes(rows: Sequence[Row], a: str, b: str) -> str:
    """What the gap consists of, and how much of that is more than chance."""
    found = causes(rows)
    if [row["name"] for row in found] == ["unexplained"]:
        return "No detector saw a cause of these failures."
    if not any(row["difference"] for row in found):
        return "Both sides fail equally often from each cause." if found else ""
    gap = round(sum(row["difference"] for row in found), 9)
    text = "The sides fail equally often, but not from the same causes."
    if gap:
        more, fewer = (
            [row for row in found if row["difference"] * gap * way > 0] for way in (1, -1)
        )
        rates = percents(*sorted(sum(row[f"mean_{side}"] for row in found) for side in "ab"))
        text = (
            f"Here {a if gap > 0 else b} fails {rates[1]} of the time, against {rates[0]}. "
            f"The gap is made up of {_parts(more)}"
        )
        text += f", offset by less {_parts(fewer)}." if fewer else "."
    if not (sure := settled(found)):
        return f"{text} No single cause differs by more than chance."
    claims = [f"{a if row['difference'] > 0 else b} has more {row['name']}" for row in sure]
    return f"{text} Beyond chance, {_listed(claims)}."


def about_behaviour(rows: Sequence[Row], a: str) -> str:
    found = behaviours(rows)
    if not (sure := settled(found)):
        return "No behaviour or ending differs by more than chance." if found else ""
    claims = _listed([_claim(row) for row in sure])
    return f"Beyond chance, {a} {claims}. That need not be what causes a gap."


def _claim(row: Row) -> str:
    if row["unit"] == "count":
        return f"has {'more' if row['verdict'] == 'more' else 'fewer'} {label(row)}"
    did = label(row) if row["aspect"] == "behaviour" else f"ends with “{row['name']}”"
    return f"{row['verdict']} often {did}"


def about_tests(rows: Sequence[Row], pairs: int = 1) -> str:
    if not (tested := [row for row in rows if row["p_value"] is not None]):
        return ""
    tried = plural(len(tested), "row") + f" and {pairs:,} pairs of sides" * (pairs > 1)
    text = f"p allows for testing {tried}."
    if any(row["tasks"] < TASKS_TO_GENERALISE for row in settled(rows)):
        text += (
            f" With under {TASKS_TO_GENERALISE} tasks, a verdict is about those very tasks only."
        )
    return text


def about_ending(row: Row) -> str:
    """From a row of `failures --endings`."""
    passes = row["share_of_passes"]
    against = "" if passes is None else f", against {percent(passes)} of the passes"
    return (
        f"{row['runs']:,} failures end the same way ({row['ending']}). That is "
        f"{percent(row['share'])} of them{against}. Their causes: {ending_causes(row)}."
    )


def ending_causes(row: Row) -> str:
    counts = zip(row["causes"], row["cause_runs"], strict=True)
    return _listed([f"{cause} ({runs:,})" for cause, runs in counts])


def _parts(rows: Sequence[Row]) -> str:
    sizes = [points(abs(row["difference"])).removeprefix("+") for row in rows]
    return _listed([f"{row['name']} ({size} pt)" for row, size in zip(rows, sizes, strict=True)])


def _listed(items: Sequence[str]) -> str:
    rest = items[_MOST_NAMED:]
    *first, last = [*items[:_MOST_NAMED], f"{len(rest):,} more"] if rest[1:] else items
    return f"{', '.join(first)} and {last}" if first else last
