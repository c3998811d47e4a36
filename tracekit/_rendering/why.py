"""Why sides differ and how failures end, in words for the terminal and the overview alike."""

from collections.abc import Sequence

from tracekit._analysis.compare.conclusion import has_enough_tasks, points
from tracekit._analysis.compare.why import BEHAVIOURS
from tracekit._rendering.figures import UNKNOWN, figure, mean, percent, plural
from tracekit._sql import Row

_MOST_NAMED = 3


def causes(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row["aspect"] == "cause"]


def behaviours(rows: Sequence[Row]) -> list[Row]:
    """Endings too."""
    return [row for row in rows if row["aspect"] != "cause"]


def settled(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row["verdict"] != "inconclusive"]


def label(row: Row) -> str:
    if row["aspect"] == "behaviour":
        return BEHAVIOURS[row["name"]][0]
    return str(row["name"]) if row["aspect"] == "cause" else f"ending, {row['name']}"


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
    if not any(row["difference"] for row in found):
        return "Both sides fail equally often from each cause." if found else ""
    gap = round(sum(row["difference"] for row in found), 9)
    text = "The sides fail equally often, but not from the same causes."
    if gap:
        parts = [row for row in found if row["difference"] * gap > 0]
        against = sum(row["difference"] for row in found if row["difference"] * gap < 0)
        named = [f"{row['name']} ({_points(row['difference'])})" for row in parts]
        text = f"{a if gap > 0 else b} fails more often here, by {_points(gap)}"
        if named[1:] or against:
            text += f". That is made up of {_listed(named)}"
            text += f", less {_points(against)} from other causes." if against else "."
        else:
            text += f", all of it from {parts[0]['name']}."
    if not (sure := settled(found)):
        return f"{text} No single cause differs by more than chance."
    more = [f"{a if row['difference'] > 0 else b} has more {row['name']}" for row in sure]
    return f"{text} Beyond chance, {_listed(more)}."


def about_behaviour(rows: Sequence[Row]) -> str:
    found = behaviours(rows)
    if not (sure := len(settled(found))):
        return "No behaviour or ending differs by more than chance." if found else ""
    return (
        f"Of {len(found):,} behaviours and endings, {sure:,} differ{'s' * (sure == 1)} by more "
        "than chance. That does not show what causes a gap."
    )


def about_tests(rows: Sequence[Row], pairs: int = 1) -> str:
    if not (tested := [row for row in rows if row["p_value"] is not None]):
        return ""
    tried = plural(len(tested), "row") + f" and {pairs:,} pairs of sides" * (pairs > 1)
    text = f"Tasks are paired, incomplete runs are left out, and p allows for testing {tried}."
    if few := sum(not has_enough_tasks(row) for row in tested):
        which = "The verdicts are" if few == len(tested) else "A row with few tasks is"
        text += f" {which} about these very tasks only."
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


def _points(gap: float) -> str:
    size = points(abs(gap)).removeprefix("+")
    return f"{size} point{'s' * (size != '1')}"


def _listed(items: Sequence[str]) -> str:
    rest = items[_MOST_NAMED:]
    *first, last = [*items[:_MOST_NAMED], f"{len(rest):,} more"] if rest[1:] else items
    return f"{', '.join(first)} and {last}" if first else last
