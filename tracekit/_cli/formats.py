"""The command that lists what can be read."""

from tracekit._analysis.answer import Answer
from tracekit._cli.answers import show
from tracekit._cli.options import Db, Format, Shape
from tracekit._rendering.terminal import print_table, warn


def formats(shape: Shape = Format.table, db: Db = None) -> None:
    """List the formats that ingest reads, plug-ins included.

    \b
    Example:
      tracekit formats
    """
    from tracekit.formats._internal import registry

    rows = registry.listing()
    working = [
        {"name": row["name"], "reads": row["description"], "from": row["package"]}
        for row in rows
        if not row["problem"]
    ]
    show(Answer(rows, dict.fromkeys(rows[0], "varchar")), shape, lambda _: print_table(working))
    for problem in registry.plug_in_problems():
        warn(problem)
