"""Measures the report file's size, and how long the served pages take to load.

    python benchmarks/pages.py STORE

It needs the `serve` extra, Playwright, and Chromium on the PATH. Each time is the best of several.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import Browser, sync_playwright

import tracekit

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
WATCH_FOR_FREEZES = """
window.longestTask = 0;
new PerformanceObserver((tasks) => {
  for (const task of tasks.getEntries()) longestTask = Math.max(longestTask, task.duration);
}).observe({ type: "longtask" });
"""
TIMES = """() => {
  const [load] = performance.getEntriesByType("navigation");
  return [load.responseEnd, load.loadEventEnd, performance.now(), longestTask];
}"""


@contextmanager
def serving(store: str) -> Iterator[str]:
    command = [sys.executable, "-m", "tracekit", "serve", "--port", "0", "--db", store]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def addresses(store: tracekit.Store) -> dict[str, str]:
    failed, largest = (
        store.sql(f"select run_id from runs order by {order}, run_id limit 1").item()
        for order in ("outcome <> 'fail'", "events desc")
    )
    pages = {
        "overview": "/",
        "runs": "/runs",
        "runs, searched and sorted": "/runs?outcome=fail&q=e&sort=-tokens&page=5",
        "a failed run": f"/run?{urlencode({'id': failed})}",
        "the largest run": f"/run?{urlencode({'id': largest})}",
    }
    if nearest := store.explain(failed)["nearest_run_id"][0]:
        pages["comparison"] = f"/compare?{urlencode({'a': failed, 'b': nearest})}"
    return pages


def print_times(browser: Browser, name: str, url: str, tries: int) -> None:
    with browser.new_context() as context:
        context.add_init_script(WATCH_FOR_FREEZES)
        page, times = context.new_page(), []
        for _ in range(tries):
            page.goto("about:blank")
            page.goto(url)
            if page.locator(".chart").count():
                page.locator(".chart .main-svg").first.wait_for()
            times.append(page.evaluate(TIMES))
    print(f"{name:28}" + "".join(f"{min(each):14,.0f}" for each in zip(*times, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("store")
    parser.add_argument("--tries", type=int, default=5)
    options = parser.parse_args()
    store = tracekit.open(options.store)
    runs, events = store.sql("select count(*), sum(events)::bigint from runs").row(0)
    print(f"{runs:,} runs, {events:,} events")

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        file, started = Path(folder, "report.html"), time.perf_counter()
        store.report(html=file)
        seconds = time.perf_counter() - started
        print(f"file: {file.stat().st_size / 1e6:.1f} MB, written in {seconds:.1f} s\n")

        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        headings = ("response", "loaded", "chart drawn", "longest task")
        print(f"{'milliseconds':28}" + "".join(f"{heading:>14}" for heading in headings))
        print_times(browser, "the file", file.as_uri(), options.tries)
        with serving(options.store) as url:
            for name, address in addresses(store).items():
                print_times(browser, name, url + address, options.tries)


if __name__ == "__main__":
    main()
