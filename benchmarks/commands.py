"""The commands that answer from the large store."""

from collections.abc import Iterator

from benchmarks.table import Row, time_row
from benchmarks.timing import rows_of
from benchmarks.workbench import Workbench


def rows(bench: Workbench) -> Iterator[Row]:
    store, runs = bench.large.store, bench.large.runs
    ((run,),) = rows_of(store, "select min(run_id) from runs where outcome = 'fail'")
    for command in (["report"], ["failures"], ["tree", run], ["explain", run]):
        yield time_row(f"`{command[0]}`", *bench.beside_import(store, *command), 4)
    yield time_row(f"`health` on {runs:,} runs", *bench.beside_import(store, "health"), 5)

    divergences = bench.beside_import(store, "sql", "from divergences")
    yield time_row(f'`sql "from divergences"` on {runs:,} runs', *divergences)

    # Tools' names are text that any sweep has.
    ((tool,),) = rows_of(store, "select mode(tool_name order by tool_name) from tool_calls")
    for kind, text in (("the most used tool's name", tool), ("a text that none has", "quagga")):
        searching = bench.beside_import(store, "search", text)
        yield time_row(f"`search` of {runs:,} runs for {kind}", *searching)
