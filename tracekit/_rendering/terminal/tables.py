"""Rows as the cells of a terminal table."""

from collections.abc import Sequence

from tracekit._analysis.columns import heading
from tracekit._analysis.run_ids import ShortIds
from tracekit._rendering.figures import UNKNOWN, figure
from tracekit._rendering.terminal import SIDE, print_table, say
from tracekit._sql import Row

Table = list[dict[str, str]]

_LONG_NAME = 22


def cells(row: Row, *columns: str) -> dict[str, str]:
    return {heading(name): figure(name, row[name]) for name in columns}


def tally(row: Row, suffix: str = "") -> str:
    """Passes of graded runs. The suffix chooses one side of a comparison."""
    passed = row[f"passed{suffix}"]
    return f"{passed:,}/{passed + row[f'failed{suffix}']:,}"


def known_columns(table: Table) -> Table:
    """Without the columns that hold nothing."""
    known = [name for name in table[0] if any(row[name] not in (UNKNOWN, "") for row in table)]
    return [{name: row[name] for name in known} for row in table]


def key_cells(rows: Sequence[Row], by: Sequence[str], brief: bool = False) -> Table:
    """The cells that name each row's group. If `brief`, only those that tell rows apart."""
    table = [
        {name: figure("trial", value) for name, value in zip(by, row["key"], strict=True)}
        for row in rows
    ]
    if brief:
        varied = [name for name in by if len({line[name] for line in table}) > 1]
        table = model_once([{name: line[name] for name in varied} for line in table])
    for name in [name for name in table[0] if name.lower() == "model"]:
        short = short_models([line[name] for line in table])
        table = [line | {name: short[line[name]]} for line in table]
    return table


def model_once(table: Table) -> Table:
    """One column for both, where every architecture is unknown or already names its model."""
    if not {"architecture", "model"} <= table[0].keys():
        return table
    pairs = {(line["architecture"], line["model"]) for line in table}
    names = {pair: pair[pair[0] == UNKNOWN] for pair in pairs}
    models = [(name, model) for (_, model), name in names.items() if model != UNKNOWN]
    if len(dict(models)) < len(models) or any(model not in name for name, model in models):
        return table
    heading = SIDE if any(architecture == UNKNOWN for architecture, _ in pairs) else "architecture"
    merged = []
    for line in table:
        named = line | {"architecture": names[line["architecture"], line["model"]]}
        del named["model"]
        merged.append({heading if n == "architecture" else n: cell for n, cell in named.items()})
    return merged


def short_models(names: Sequence[str]) -> dict[str, str]:
    """Where some are long, names do without their provider, if that still tells them apart."""
    short = {name: name.rpartition("/")[2] or name for name in names}
    if max(map(len, names)) > _LONG_NAME and len(set(short.values())) == len(short):
        return short
    return {name: name for name in names}


def columns_of(rows: Sequence[Row], *columns: str, short: ShortIds | None = None) -> Table:
    if short:
        rows = [row | {"run_id": short[row["run_id"]]} for row in rows]
    return [cells(row, *columns) for row in rows]


def print_columns(
    rows: Sequence[Row], *columns: str, short: ShortIds | None = None, keys: int = 1
) -> None:
    print_table(columns_of(rows, *columns, short=short), keys)


def note_simulated(rows: Sequence[Row]) -> None:
    if simulated := [row for row in rows if row["simulated"]]:
        share = "These" if len(simulated) == len(rows) else "Some of these"
        say(f"\n{share} runs are simulated: they say nothing about a real model.", "yellow")
