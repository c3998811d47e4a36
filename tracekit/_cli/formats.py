"""The command that lists what can be read."""

from tracekit._cli.options import Db, Format, Shape, show
from tracekit._rendering.formats import Rows
from tracekit._rendering.terminal import print_table, say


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
    show(Rows(list(rows[0]), rows), shape, lambda: print_table(working))
    for problem in registry.plug_in_problems():
        say(problem, stderr=True, wrap=False)
