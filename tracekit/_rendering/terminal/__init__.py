"""Tables and text for a terminal. Everything passes as rich's Text, so no markup is read."""

import re
from collections.abc import Iterator, Mapping, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tracekit._analysis.answer import MOST_ROWS
from tracekit._rendering.formats import one_line, printable

_WIDEST_WORD = 40
_MOST_CELL_CHARS = 400
_FIGURE = re.compile(
    r"[-+<>≥$]*[\d–][\d,./%–<>e+-]*( m?s| (min|h|d)( \d+ (s|min|h))?| pt| to [-+][\d.]+)?|NULL"  # noqa: RUF001
)
_NAME_BREAK = re.compile(r"(?<=[/_:, -])")
_LEAST_NAME_WIDTH = 14
# Headings of names that are read rather than copied, so that they may fold in any table.
SIDE = "architecture or model"
_NAMES = {SIDE, "architecture", "model", "dataset", "task", "agent", "A", "B"}
_STYLES = {
    "pass": "green",
    "better": "green",
    "fail": "red",
    "worse": "red",
    "regression": "red",
    "improvement": "green",
    "FAILED": "red",
    "refused": "red",
    "incomplete": "yellow",
}


def say(text: str | Text = "", style: str = "", *, stderr: bool = False, wrap: bool = True) -> None:
    shown = Text(printable(text), style) if isinstance(text, str) else text
    Console(stderr=stderr).print(shown, soft_wrap=not wrap)


def warn(text: str, style: str = "") -> None:
    """On stderr and unwrapped, so that a path or a command in it can be copied."""
    say(text, style, stderr=True, wrap=False)


def fitting(start: str, items: Sequence[str], lines: int) -> str:
    """As many of the items as fit in so many lines, none of them split, and a count of the rest."""
    width, filled = Console().width, [start]
    for place, item in enumerate(items):
        last = place + 1 == len(items)
        ending = "" if last or len(filled) < lines else f" and {len(items):,} more."
        if place and cell_len(f"{filled[-1]} {item},{ending}") > width:
            if len(filled) == lines:
                return "\n".join(filled).removesuffix(",") + f" and {len(items) - place:,} more."
            filled.append(" ")
        filled[-1] += f" {item}{'.' if last else ','}"
    return "\n".join(filled)


def print_table(rows: Sequence[Mapping[str, str]], keys: int = 1) -> None:
    """Text wraps and figures never do. A table that is still too wide continues below, after
    its first `keys` columns again, or row numbers if those do not tell the rows apart."""
    console = Console()
    shown = [
        {printable(name): one_line(cell, _MOST_CELL_CHARS) for name, cell in row.items()}
        for row in rows[:MOST_ROWS]
    ]
    columns = {name: [row[name] for row in shown] for name in shown[0]}
    figures = {
        name for name, cells in columns.items() if all(map(_FIGURE.fullmatch, filter(None, cells)))
    }
    least = {name: _least_width(name, cells, name in figures) for name, cells in columns.items()}
    only_figures_follow = figures >= set(list(columns)[keys:])
    foldable = {
        name: cells
        for name, cells in columns.items()
        if name not in figures and (only_figures_follow or name in _NAMES)
    }
    least = _in_one_piece(least, foldable, console.width)
    parts = list(_parts(least, keys, console.width))
    if parts[1:] and len({tuple(row.values())[:keys] for row in shown}) < len(shown):
        numbered = [{" #": str(number), **row} for number, row in enumerate(rows, start=1)]
        print_table(numbered)
        return
    for number, names in enumerate(parts):
        widths = {name: least[name] for name in names}
        spare = console.width - _total(widths)
        wanted = {name: max(map(cell_len, [name, *columns[name]])) - least[name] for name in names}
        # Text takes its share first: a figure's column only wants room for its heading.
        for is_figure in (False, True):
            own = sorted((n for n in names if (n in figures) == is_figure), key=wanted.__getitem__)
            for place, name in enumerate(own):
                extra = max(0, min(wanted[name], spare // (1 if is_figure else len(own) - place)))
                if not is_figure or extra == wanted[name]:
                    widths[name], spare = widths[name] + extra, spare - extra
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        table.width = _total(widths)
        for name in names:
            table.add_column(
                Text(name),
                justify="right" if name in figures else "left",
                width=widths[name],
                overflow="fold",
            )
        for row in shown:
            table.add_row(
                *(
                    Text(_folded(row[name], widths[name]), _STYLES.get(row[name], ""))
                    for name in names
                )
            )
        if number:
            console.print()
        console.print(table, crop=False)
    if len(rows) > MOST_ROWS:
        say(f"These are {MOST_ROWS:,} of {len(rows):,} rows; --format csv gives all.", stderr=True)


def print_fields(fields: Sequence[tuple[str, str | Text]]) -> None:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for name, value in fields:
        grid.add_row(Text(name), Text(printable(value)) if isinstance(value, str) else value)
    Console().print(grid)


def styled(word: str) -> Text:
    return Text(one_line(word), _STYLES.get(word, ""))


def _folded(cell: str, width: int) -> str:
    """A name that is too long for its column breaks between its parts, not inside one."""
    if all(cell_len(word) <= width for word in cell.split()):
        return cell
    lines = [""]
    for word in re.split("(?<= )", cell):
        for part in _NAME_BREAK.split(word) if cell_len(word.rstrip()) > width else [word]:
            if lines[-1] and cell_len(lines[-1] + part.rstrip()) > width:
                lines.append("")
            lines[-1] += part
    return "\n".join(line.rstrip() for line in lines)


def _in_one_piece(
    least: dict[str, int], foldable: Mapping[str, list[str]], width: int
) -> dict[str, int]:
    """The widths with as few columns of names folded as make the table fit, if any do."""
    narrow = dict(least)
    for name, cells in foldable.items():
        if _total(narrow) > width:
            parts = [part.rstrip() for cell in (name, *cells) for part in _NAME_BREAK.split(cell)]
            narrow[name] = min(least[name], max(_LEAST_NAME_WIDTH, *map(cell_len, parts)))
    return narrow if _total(narrow) <= width else least


def _least_width(name: str, cells: list[str], is_figure: bool) -> int:
    pieces = cells if is_figure else [word for cell in cells for word in cell.split()]
    longest = max(map(cell_len, [*name.split(), *pieces]), default=1)
    if is_figure:
        return longest
    # Prose squeezed to its longest word is a column of single words.
    return min(_WIDEST_WORD, max(longest, min(24, max(map(cell_len, cells)) // 3)))


def _total(widths: Mapping[str, int]) -> int:
    return sum(widths.values()) + 2 * (len(widths) - 1)


def _parts(least: Mapping[str, int], keys: int, width: int) -> Iterator[list[str]]:
    names = list(least)
    part = names[:keys]
    for name in names[keys:]:
        if len(part) > keys and _total({each: least[each] for each in [*part, name]}) > width:
            yield part
            part = names[:keys]
        part.append(name)
    yield part
