"""The pages with no run, with one group and fifty, with many runs and with a long one."""

import shutil
from itertools import combinations

import pytest
from browsing import (
    drawn_chart,
    find_chromium,
    in_both,
    relay,
    report_of,
    texts,
    watched,
)
from playwright.sync_api import expect
from processes import Server
from traces import SAMPLES, Trace, simple_run

LONG_NAME = "planner_with_reflection_and_a_very_long_unbroken_name"
LABELS = ".chart text, .rate > :not(svg), .agent > span, .step.heading > span"


@pytest.fixture(scope="module")
def crowd(browser, tmp_path_factory):
    """50 variants and 520 chosen runs. The 20 that fail come last by id, and one is long."""
    traces = [
        relay(f"run-{n:03}", n < 500, labels={"variant": f"{LONG_NAME}_{n % 50}"}, trial=n)
        for n in range(519)
    ]
    long = Trace("run-long", labels={"variant": f"{LONG_NAME}_0"}, trial=519)
    agent = long.agent("walker")
    for step in range(1500):
        long.tool(agent, f"step_{step}", result=f"result of step {step}")
    long.finish(agent)
    long.grade(False)
    sources = [*traces, long, simple_run("not-chosen", False, trial=999)]
    folder = tmp_path_factory.mktemp("crowd")
    with report_of(browser, folder, sources, by="variant", where="trial < 999") as report:
        yield report


def assert_fits(page):
    """Nothing is wider than the window, and no label lies on another."""
    if page.locator(".chart").count():
        drawn_chart(page)
    page.locator("details:not(.menu)").evaluate_all("all => all.forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth - innerWidth") <= 0
    boxes = page.locator(LABELS).evaluate_all("""all => all.filter(each => each.textContent)
        .map(each => ({...each.getBoundingClientRect().toJSON(), text: each.textContent}))""")
    for a, b in combinations(boxes, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
        assert min(across, down) < 1, (a["text"], b["text"])


@in_both
def test_by_and_where_shape_the_pages(crowd, face):
    with crowd.visit(face) as page:
        assert texts(page, ".eyebrow") == ["520 runs by variant · where trial < 999"]
        assert texts(page, ".tile")[:2] == ["Passed 500", "Failed 20"]
        assert page.locator(".rate").count() == 50
        page.get_by_text("39 more groups").click()
        page.locator(".rate", has_text=f"{LONG_NAME}_0").click()
        expect(page.get_by_label("Variant")).to_have_value(f"{LONG_NAME}_0")
        expect(page.locator(".runs .id a")).to_contain_text(["run-500", "run-long", "run-000"])


def test_the_file_holds_failures_first_and_says_what_it_left_out(crowd):
    with crowd.visit("file", "/runs") as page:
        assert "holds 500 of 520 runs, failures first, and leaves out 20" in page.inner_text("main")
        assert "leaves out the pages of 20 runs" in page.inner_text("footer")
        assert texts(page, ".runs .outcome") == ["fail"] * 20 + ["pass"] * 80
        held = set(texts(page, ".runs .id a"))
        for number in range(2, 6):
            page.get_by_role("button", name="Next").click()
            expect(page.locator("#pager")).to_contain_text(f"Page {number} of 5")
            held.update(texts(page, ".runs .id a"))
        assert len(held) == 500
        absent = {f"run-{n:03}" for n in range(519)} - held
        page.goto(crowd.link("file", f"/run?id={min(absent)}"))
        expect(page.locator("h1")).to_have_text("This run is not in the file")


def test_served_runs_are_paged(crowd):
    with crowd.visit("served", "/runs?sort=trial") as page:
        run_ids = page.locator(".runs .id a")
        expect(run_ids).to_have_text([f"run-{n:03}" for n in range(100)])
        page.get_by_role("button", name="Next").click()
        expect(run_ids).to_have_text([f"run-{n:03}" for n in range(100, 200)])
        page.goto(crowd.link("served", "/runs?sort=trial&page=99"))
        expect(page.locator(".pager")).to_contain_text("Page 6 of 6")
        expect(run_ids).to_have_text([*(f"run-{n}" for n in range(500, 519)), "run-long"])
        expect(page.get_by_role("button", name="Next")).to_be_disabled()


@in_both
def test_a_long_run_draws_only_the_rows_in_reach(crowd, face):
    with crowd.visit(face, "/run?id=run-long&view=tree") as page:
        page.get_by_role("tree").press("End")
        page.get_by_role("tree").press("ArrowUp")
        expect(page.locator("#tree [aria-selected=true]")).to_contain_text("step_1499")
        expect(page.locator("#tree [aria-selected=true]")).to_be_visible()
        assert page.get_by_role("treeitem").count() < 200
        payload = "result of step 1499" if face == "served" else "is not in this file"
        expect(page.locator("#payload")).to_contain_text(payload)


@pytest.mark.parametrize("width", [400, 1280])
def test_each_page_fits_with_fifty_groups(crowd, width):
    with crowd.visit("file", width=width) as page:
        assert_fits(page)
        for link, reached in (
            (".answer .cause a", ".runs"),
            (".runs .id a", "#transcript"),
            (".views a:text('Tree')", "#tree .step"),
            ("text=Compare with the nearest", ".comparison"),
        ):
            page.locator(link).first.click()
            page.locator(reached).first.wait_for()
            assert_fits(page)


@pytest.mark.parametrize("where", ["true", "architecture = 'peer_to_peer' and task = 'task_02'"])
def test_the_samples_fit_a_phone_and_are_called_simulated(browser, cli, tmp_path, where):
    file = tmp_path / "report.html"
    assert str(file) in cli("report", SAMPLES, "--where", where, "--html", "report.html").output
    with watched(browser, file.as_uri(), width=400) as page:
        page.goto(file.as_uri())
        expect(page.locator(".answer .notice")).to_contain_text("Simulated.")
        assert_fits(page)
        page.locator("#failures .example").first.click()
        expect(page.locator(".facts + .notice")).to_contain_text("Simulated.")
        assert_fits(page)
        page.get_by_role("navigation").get_by_role("link", name="Runs").click()
        expect(page.locator(".runs .id").first).to_contain_text("simulated")
        cause = page.locator(".runs .why").first.bounding_box()
        assert cause["x"] + cause["width"] <= 400


def test_an_empty_store_says_what_to_do_and_then_fills(browser, tmp_path, cli):
    with Server(tmp_path / "new.duckdb") as server, watched(browser, server.url + "/") as page:
        page.goto(server.url)
        assert texts(page, "h1, pre")[:2] == ["No runs yet", "tracekit ingest PATH"]
        cli("ingest", next(SAMPLES.glob("*.jsonl")), "--db", server.path)
        page.reload()
        expect(page.locator(".eyebrow")).to_contain_text("1 run by")


def test_a_filter_that_matches_nothing_is_named(browser, load, tmp_path):
    file = tmp_path / "report.html"
    load(simple_run()).report(where="task = '<b>'", html=file)
    with watched(browser, file.as_uri()) as page:
        page.goto(file.as_uri())
        assert texts(page, "h1, pre") == ["No run matches the filter", "task = '<b>'"]


@pytest.mark.parametrize(("ci", "outcome"), [("", pytest.skip), ("true", pytest.fail)])
def test_a_missing_browser_is_excused_except_in_ci(monkeypatch, ci, outcome):
    monkeypatch.setattr(shutil, "which", lambda name: None)
    monkeypatch.setenv("CI", ci)
    with pytest.raises((pytest.skip.Exception, pytest.fail.Exception), match="PATH") as raised:
        find_chromium()
    assert raised.type is outcome.Exception
