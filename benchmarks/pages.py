"""Measures the report file's size, and how long the served pages take to load.

    python -m benchmarks.pages STORE

It needs the `serve` extra, Playwright, and Chromium on the PATH. A page's time is that until its
load event, the best of several. It is ready once its chart is drawn, if it has one.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from benchmarks.table import HEADING, NOT_MEASURED, Row, limit_row
from benchmarks.timing import rows_of, tracekit
from benchmarks.workbench import Workbench

if TYPE_CHECKING:
    from playwright.sync_api import Browser

_BROWSERS = ("chromium", "chromium-browser", "google-chrome")
_OFFLINE = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_PATIENCE_MS = 120_000
_WATCH_FOR_FREEZES = """
window.longestTask = 0;
new PerformanceObserver((tasks) => {
  for (const task of tasks.getEntries()) longestTask = Math.max(longestTask, task.duration);
}).observe({ type: "longtask" });
"""
_TIMES = """() => {
  const [load] = performance.getEntriesByType("navigation");
  return [load.loadEventEnd, load.responseEnd, performance.now(), longestTask];
}"""


def rows(bench: Workbench) -> Iterator[Row]:
    return _rows(bench.large.store, bench.scratch, bench.short_tries)


def _rows(store: Path, scratch: Path, tries: int) -> Iterator[Row]:
    file = scratch / "report.html"
    written = f"written in {tracekit(store, 'report', '--html', file).seconds:.1f} s"
    yield limit_row("The report file", file.stat().st_size / 1e6, 15, "MB", 1, written)

    pages, chromium = _pages(store), next(filter(None, map(shutil.which, _BROWSERS)), None)
    if not (chromium and find_spec("playwright")):
        for name, _, limit in pages:
            target = f"at most {limit} ms"
            yield Row(name, "needs Playwright and Chromium", target=target, verdict=NOT_MEASURED)
        return

    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, serving(store) as url:
        browser = playwright.chromium.launch(executable_path=chromium, args=_OFFLINE)
        for name, address, limit in pages:
            loaded, aside = _load(browser, url + address, tries)
            yield limit_row(name, loaded, limit, "ms", 0, aside)
        loaded, aside = _load(browser, file.as_uri(), tries)
        yield Row("The report file, from disk", f"{loaded:,.0f} ms ({aside})")


def _pages(store: Path) -> list[tuple[str, str, int]]:
    """Each page's name, its address, and its target in milliseconds."""
    ((failed, other, largest),) = rows_of(
        store,
        """with failed as (from runs order by outcome <> 'fail', run_id limit 1)
        select any_value(failed.run_id),
            first(runs.run_id
                order by runs.task <> failed.task, runs.outcome <> 'pass', runs.run_id),
            first(runs.run_id order by runs.events desc, runs.run_id)
        from runs, failed""",
    )
    return [
        ("Served overview", "/", 400),
        ("Served run list", "/runs", 400),
        ("Served run list, searched and sorted", "/runs?outcome=fail&q=e&sort=-tokens&page=5", 500),
        ("Served failed run", f"/run?{urlencode({'id': failed})}", 500),
        ("Served largest run", f"/run?{urlencode({'id': largest})}", 500),
        ("Served comparison", f"/compare?{urlencode({'a': failed, 'b': other})}", 500),
    ]


@contextmanager
def serving(store: Path) -> Iterator[str]:
    command = [sys.executable, "-m", "tracekit", "serve", "--port", "0", "--db", str(store)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            assert server.stdout
            if not (listening := server.stdout.readline()):
                raise RuntimeError(f"{command} did not start")
            yield listening.split()[-1]
        finally:
            server.terminate()


def _load(browser: "Browser", url: str, tries: int) -> tuple[float, str]:
    """The milliseconds until the page has loaded, and its other times in words."""
    with browser.new_context() as context:
        context.set_default_timeout(_PATIENCE_MS)
        context.add_init_script(_WATCH_FOR_FREEZES)
        page, times = context.new_page(), []
        for _ in range(tries):
            page.goto("about:blank")
            answer = page.goto(url)
            if answer and not answer.ok:
                raise RuntimeError(f"{url} answered {answer.status}")
            if page.locator(".chart").count():
                page.locator(".chart .main-svg").first.wait_for()
            times.append(page.evaluate(_TIMES))
    loaded, response, ready, longest = map(min, zip(*times, strict=True))
    others = f"first visit {times[0][0]:,.0f}, response {response:,.0f}, ready {ready:,.0f}"
    return loaded, f"{others}, longest task {longest:,.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("store", type=Path)
    parser.add_argument("--tries", type=int, default=5)
    options = parser.parse_args()
    print(HEADING)
    with tempfile.TemporaryDirectory() as scratch:
        for row in _rows(options.store, Path(scratch), options.tries):
            print(row, flush=True)


if __name__ == "__main__":
    main()
