"""Many styled lines for a terminal. rich takes seconds to lay out a long run, so it only styles."""

import sys
import textwrap
from collections.abc import Iterable
from functools import cache

from rich.color import ColorSystem
from rich.console import Console
from rich.style import Style


class Screen:
    """The caller makes trace text `printable`."""

    def __init__(self) -> None:
        console = Console()
        self._styled = bool(console.color_system) and not console.legacy_windows
        self._coloured = not console.no_color
        # A pipe gets whole lines, for grep's sake.
        self._width = console.width if console.is_terminal else None

    def paint(self, text: str, style: str) -> str:
        if not (self._styled and style and text):
            return text
        return _style(style, self._coloured).render(text, color_system=ColorSystem.STANDARD)

    def block(self, lines: list[str], style: str, margin: str, margin_width: int) -> str:
        """The lines, wrapped to the screen, each after the margin."""
        if self._width:
            width = max(self._width - margin_width, 20)
            lines = [part for line in lines for part in _wrapped(line, width)]
        if self._styled:
            lines = [self.paint(line, style) for line in lines]
        return margin + f"\n{margin}".join(lines)

    def print(self, lines: Iterable[str]) -> None:
        sys.stdout.writelines(f"{line}\n" for line in lines)
        sys.stdout.flush()


def _wrapped(line: str, width: int) -> list[str]:
    if len(line) <= width:
        return [line]
    hanging = " " * min(len(line) - len(line.lstrip()), width // 2)
    return textwrap.wrap(line, width, subsequent_indent=hanging, break_on_hyphens=False)


@cache
def _style(name: str, coloured: bool) -> Style:
    return Style.parse(name) if coloured else Style.parse(name).without_color
