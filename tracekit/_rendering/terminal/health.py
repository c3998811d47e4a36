"""What `health` prints at a terminal."""

from collections import Counter
from collections.abc import Sequence

from tracekit._analysis.answer import Answer
from tracekit._analysis.health.change import Changes
from tracekit._analysis.health.incidents import incident_name
from tracekit._analysis.health.summary import Health
from tracekit._rendering import health as words
from tracekit._rendering.figures import figure, percent, plural, seconds, squeeze
from tracekit._rendering.formats import one_line
from tracekit._rendering.terminal import print_table, say
from tracekit._rendering.terminal.tables import (
    Table,
    cells,
    key_cells,
    known_columns,
    note_simulated,
)
from tracekit._sql import Row

# What one screen has room for.
_MOST_INCIDENTS = 7
_MOST_GROUPS = 12
_MOST_TOOLS = 3
_MOST_STEPS = {"llm": 3, "tool": 3, "span": 2}
# Another span is listed from this share of the critical time on. Most are plumbing.
_LEAST_SPAN_SHARE = 0.02


def print_health(answer: Answer[Health], everything: bool) -> None:
    found, total = answer.details, answer.details.total
    if not total["runs"]:
        say("No run is selected.")
        return
    facts = (
        plural(total["runs"], "run"),
        f"{total['runs_with_incidents']:,} with incidents",
        total["cost_usd"] is not None and words.total_cost(total),
        total["active_s"] is not None and f"{seconds(total['active_s'])} in calls",
    )
    say(" · ".join(fact for fact in facts if fact), "bold")
    if found.by:
        _print_groups(found, everything)
    _print_incidents(found, everything)
    _print_cache_misses(found)
    _print_carried(found, everything)
    _print_steps(found, everything)
    say()
    for text in words.left_out(found):
        say(text, "dim")
    if total["failed"]:
        say(f"{plural(total['failed'], 'run')} failed; `tracekit failures` says why.", "dim")
    say("Open an example with `tracekit show RUN`, or its time with `tracekit tree RUN`.", "dim")
    note_simulated([total])


def _section(title: str, table: Table, hidden: int, noun: str, keys: int = 1) -> None:
    say(f"\n{title}", "bold")
    print_table(known_columns(table), keys)
    if hidden:
        say(f"… and {plural(hidden, noun)}; --all lists them.", "dim")


def _print_groups(found: Health, everything: bool) -> None:
    shown = found.groups
    if not everything:
        ranked = sorted(shown, key=lambda row: (-(row["cost_usd"] or 0), -row["runs"]))
        kept = {row["key"] for row in ranked[:_MOST_GROUPS]}
        shown = [row for row in shown if row["key"] in kept]
    table = [
        key
        | cells(row, "runs")
        | {"with incidents": percent(row["runs_with_incidents"] / row["runs"])}
        | {"cost": words.total_cost(row), "in calls": figure("active_s", row["active_s"])}
        for key, row in zip(key_cells(shown, found.by), shown, strict=True)
    ]
    title, hidden = f"By {' and '.join(found.by)}", len(found.groups) - len(shown)
    _section(title, table, hidden, "smaller group", len(found.by))


def _print_incidents(found: Health, everything: bool) -> None:
    shown = found.incidents if everything else found.incidents[:_MOST_INCIDENTS]
    if not shown:
        say("\nNo incident: no error, loop, cut-off or cache miss is recorded.")
        return
    table = [
        key
        | {"incident": incident_name(row)}
        | cells(row, "runs", "events")
        | {"cost": words.incident_cost(row), "time": figure("seconds", row["seconds"])}
        | {"example": found.short_ids[row["run_id"]]}
        for key, row in zip(key_cells(shown, found.by), shown, strict=True)
    ]
    hidden = len(found.incidents) - len(shown)
    _section("What to fix first", table, hidden, "smaller group", len(found.by) + 1)


def _print_cache_misses(found: Health) -> None:
    if not found.cache_misses:
        return
    every, *causes = found.cache_misses

    def size(row: Row) -> str:
        return (
            plural(row["tokens"], "token") if row["cost_usd"] is None else words.incident_cost(row)
        )

    known = every["cost_usd"] is not None and found.total["cost_usd"]
    share = f", {percent(every['cost_usd'] / found.total['cost_usd'])} of the cost" if known else ""
    say(f"\nCache misses wasted {size(every)}{share}", "bold")
    for row in causes:
        say(f"{size(row)} in {plural(row['events'], 'call')} {row['subject']}")


def _print_carried(found: Health, everything: bool) -> None:
    shown = found.carried if everything else found.carried[:_MOST_TOOLS]
    table = [
        {"tool": one_line(row["tool_name"] or "", 60)}
        | cells(row, "results")
        | {"tokens sent": figure("tokens", row["tokens"]), "cost": words.total_cost(row)}
        | {"example": found.short_ids[row["run_id"]]}
        for row in shown
    ]
    if table:
        title = "What tools' results cost, since later calls carry them (an estimate)"
        _section(title, table, len(found.carried) - len(shown), "cheaper tool")


def _print_steps(found: Health, everything: bool) -> None:
    whole = found.critical_s
    shown = found.steps if everything else _slowest(found.steps, whole)
    table = [
        {"step": f"{words.STEP_KINDS[row['kind']]} {squeeze(row['name'] or '(unnamed)', 40)}"}
        | cells(row, "calls")
        | {"median": figure("median_s", row["median_s"]), "95th": figure("p95_s", row["p95_s"])}
        | {"critical": percent(row["critical_s"] / whole) if whole else ""}
        | {"slowest": found.short_ids[row["run_id"]] or ""}
        for row in shown
    ]
    if table:
        title = f"Where {seconds(whole)} of critical time goes" if whole else "How long calls take"
        _section(title, table, len(found.steps) - len(shown), "more step")
    if table and found.between_s:
        apart = seconds(found.between_s)
        say(f"Another {apart} passed between calls, such as in waiting for a person.")


def _slowest(steps: Sequence[Row], whole: float) -> list[Row]:
    seen, shown = Counter[str](), []
    for row in steps:
        seen[kind := row["kind"]] += 1
        matters = kind != "span" or row["critical_s"] > _LEAST_SPAN_SHARE * whole
        if matters and seen[kind] <= _MOST_STEPS[kind]:
            shown.append(row)
    return shown


def print_changes(answer: Answer[Changes], everything: bool) -> None:
    found = answer.details
    rows, sides = found.rows, (found.selected.total, found.against.total)
    counts = Counter(row["verdict"] for row in rows)
    changed = [
        f"{counts[verdict]:,} {verdict}" for verdict in ("worse", "better") if counts[verdict]
    ]
    sizes = f"{plural(sides[0]['runs'], 'run')} against {sides[1]['runs']:,}"
    none = "no change is clear" if any(row["is_tried"] for row in rows) else "nothing can be tested"
    say(f"{sizes}: {', '.join(changed) or none}\n", "bold")
    unclear = [row for row in rows if row["verdict"] == "unclear" and not row["is_mean"]]
    hidden = {id(row) for row in ([] if everything else unclear[_MOST_INCIDENTS:])}
    if shown := [row for row in rows if id(row) not in hidden]:
        table = [
            key
            | {"what": incident_name(row), "selected": words.compared_value(row, "value")}
            | {"against": words.compared_value(row, "against_value")}
            | {"95% interval": words.change_interval(row), "p": figure("p_value", row["p_value"])}
            | {"verdict": row["verdict"]}
            for key, row in zip(key_cells(shown, found.by), shown, strict=True)
        ]
        print_table(table, len(found.by) + 1)
    if hidden:
        say(f"… and {plural(len(hidden), 'more unclear row')}; --all lists them.", "dim")
    say()
    for row in [row for row in rows if row["verdict"] == "worse" and not row["is_mean"]][:3]:
        example = one_line(answer.short_ids[row["run_id"]])
        say(f"`tracekit show {example}` has {one_line(incident_name(row), 120)}")
    tried = plural(sum(row["is_tried"] for row in rows), "row")
    say("An incident's figure is the share of runs that have it.", "dim")
    say(f"p and the interval of the change allow for the {tried} with enough runs to test.", "dim")
    for kind in ("cost", "tokens", "active_time", "duration"):
        measures = (*found.selected.measures.values(), *found.against.measures.values())
        if lacking := sum(row["size"] - row["runs"] for row in measures if row["kind"] == kind):
            say(
                f"Left out of {kind.replace('_', ' ')}: {plural(lacking, 'run')} without it.", "dim"
            )
    note_simulated(sides)
