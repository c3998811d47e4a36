"""Each tool of a running `tracekit mcp` on the large store, from the request to its reply."""

import sys
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from benchmarks.table import NOT_MEASURED, Row, ratio_row
from benchmarks.timing import import_duckdb, medians, rows_of
from benchmarks.workbench import Workbench


def rows(bench: Workbench) -> Iterator[Row]:
    if not find_spec("mcp"):
        yield Row("The tools of `mcp`", "needs the `mcp` extra", verdict=NOT_MEASURED)
        return
    import anyio

    store = bench.large.store
    times = anyio.run(_time_calls, store, _calls(store), bench.short_tries)
    (start,) = medians(bench.short_tries, import_duckdb)
    for tool, seconds in times.items():
        work = f"`mcp`: `{tool}` on {bench.large.runs:,} runs"
        yield ratio_row(work, seconds, "import", start.seconds, 5, "s")


def _calls(store: Path) -> dict[str, dict[str, str]]:
    ((failed, passed, tool),) = rows_of(
        store,
        """select min(run_id) filter (outcome = 'fail'), min(run_id) filter (outcome = 'pass'),
            (select mode(tool_name order by tool_name) from tool_calls)
        from runs""",
    )
    return {
        **{name: {} for name in ("report", "compare", "failures", "health", "views")},
        "explain": {"run": failed},
        "show": {"run": failed},
        "diff": {"a": failed, "b": passed},
        "search": {"text": tool},
        "sql": {"query": "select tool_name, count(*) from tool_calls group by all"},
    }


async def _time_calls(
    store: Path, calls: dict[str, dict[str, str]], tries: int
) -> dict[str, float]:
    from mcp import Client, StdioServerParameters

    arguments = ["-m", "tracekit", "mcp", "--db", str(store)]
    times: dict[str, list[float]] = {tool: [] for tool in calls}
    async with Client(StdioServerParameters(command=sys.executable, args=arguments)) as client:
        for tool in [*calls] * tries:
            started = time.perf_counter()
            result = await client.call_tool(tool, calls[tool])
            times[tool].append(time.perf_counter() - started)
            if result.is_error:
                raise RuntimeError(f"The tool {tool} failed: {result.content}")
    return {tool: median(seconds) for tool, seconds in times.items()}
