"""The overview of a benchmark: its headline, its tasks and its chart."""

from itertools import combinations

import pytest
from browsing import drawn_chart, hover_text, in_both, report_of, texts
from playwright.sync_api import expect
from shared_store import ingested
from tallies import side, trials
from traces import SAMPLES, Trace


@pytest.mark.slow
@ingested(
    side("a", [4, 4, 3, 4, 4, 3, 4, 4], 4),
    side("b", [1, 2, 0, 2, 1, 2, 3, 1], 4),
    side("c", [4, 0, 4, 0, 4, 4, 0, 4], 4),
)
def test_the_headline_has_the_figures_of_compare(store, answer):
    last = store.compare("a", "b").to_dicts()[-1]
    gap = f"{100 * last['difference_low']:+.0f} to {100 * last['difference_high']:+.0f} points"
    clear = answer(store, where="architecture <> 'c'")
    assert "a leads, and that holds across tasks. It passes 94% against 38% for b" in clear
    assert f"On tasks like these, the gap is {gap}" in clear

    last = store.compare("a", "c").to_dicts()[-1]
    narrow = answer(store, where="architecture <> 'b'")
    assert "a leads on these tasks, but may not on others." in narrow
    assert f"about {last['tasks_needed']} tasks" in narrow
    pair = store.compare("a", "c", "b").to_dicts()[0]
    assert f"across tasks: p = {pair['task_p_adjusted']:.2g}." in answer(store)

    (row,) = store.report([], where="architecture = 'c'").to_dicts()
    expected = f"expect {row['task_ci_low']:.0%} to {row['task_ci_high']:.0%}"
    assert expected in answer(store, where="architecture = 'c'")


def level_and_close():
    # b is level with a, and trails c on a task that a did not run.
    level = {("a", "x"): (3, 3), ("b", "x"): (3, 3), ("c", "x"): (0, 9)}
    close = {("d", "z"): (201, 202), ("e", "z"): (200, 202)}
    return trials(level | {("b", "y"): (0, 30), ("c", "y"): (30, 30)} | close)


@pytest.mark.slow
@ingested(level_and_close())
def test_equal_rates_are_never_called_a_lead(store, answer):
    assert "a and b are level where they meet. Both pass 100%" in answer(store, where="task < 'z'")
    assert "99.5% against 99.0%" in answer(store, where="task = 'z'")


@ingested(
    side(None, [3] * 6, 3, labels={"model": "big"}), side(None, [0] * 6, 3, labels={"model": "wee"})
)
def test_models_are_the_sides_of_the_page(store, answer):
    assert "big leads, and that holds across tasks." in answer(store)


@pytest.fixture(scope="module")
def benchmark(browser, tmp_path_factory):
    """40 tasks of two trials. Task n passes n % 3 of them, and many take like tokens."""
    traces = []
    for task in range(40):
        for trial in range(2):
            traces.append(trace := Trace(f"run-{task}-{trial}", task=str(task), trial=trial))
            agent = trace.agent("solo")
            trace.llm(agent, 1000 + 10 * task * (task % 5), 0)
            trace.grade(trial < task % 3)
    with report_of(browser, tmp_path_factory.mktemp("benchmark"), traces) as report:
        yield report


@in_both
def test_tasks_come_hardest_first_and_can_be_sorted(benchmark, face):
    def shown():
        return texts(page, "#rates > .rates [data-places] .label")

    with benchmark.visit(face) as page:
        counted = "Of 40 tasks, 14 never pass, 13 sometimes pass and 13 always pass."
        assert texts(page, ".counted") == [counted]
        assert shown() == [f"task {n}" for n in range(0, 40, 3)]
        page.get_by_role("button", name="Easiest").click()
        assert shown()[:3] == ["task 2", "task 5", "task 8"]
        page.get_by_role("button", name="Name").click()
        page.reload()
        expect(page.get_by_role("button", name="Name")).to_have_attribute("aria-pressed", "true")
        assert shown() == [f"task {n}" for n in range(14)]


def test_marks_do_not_overlap_and_name_their_own_tasks(benchmark):
    with benchmark.visit("file") as page:
        points = drawn_chart(page).locator(".point").all()
        boxes = [point.bounding_box() for point in points]
        for a, b in combinations(boxes, 2):
            across = min(a["x"] + a["width"], b["x"] + b["width"]) - max(a["x"], b["x"])
            down = min(a["y"] + a["height"], b["y"] + b["height"]) - max(a["y"], b["y"])
            assert min(across, down) < 1
        counts = list(map(int, page.locator(".chart .textpoint").all_text_contents()))
        assert sum(counts) + len(points) - len(counts) == 40 > len(points)

        # Tasks 0, 15 and 30 never pass and take the fewest tokens; task 39 takes the most.
        assert "task 15" in hover_text(page, points[0])
        points[0].click(force=True)
        expect(page.locator("#use-picked a").first).to_contain_text("task 0")
        rightmost = max(zip(boxes, points, strict=True), key=lambda each: each[0]["x"])[1]
        rightmost.hover(force=True)
        expect(page.locator(".hovertext")).to_contain_text("task 39")


def test_the_sweep_on_a_phone(browser, load, tmp_path):
    load(SAMPLES).report(html=tmp_path / "report.html")
    phone = {"viewport": {"width": 360, "height": 740}, "has_touch": True}
    with browser.browser.new_context(**phone) as context:
        page = context.new_page()
        page.goto(address := (tmp_path / "report.html").as_uri())
        chart = drawn_chart(page)
        expect(chart.locator(".annotation-text").first).to_contain_text("debate_critic")
        chart.locator(".point").first.tap(force=True)
        expect(page.locator("#use-picked a").first).to_contain_text("debate_critic")
        assert page.url == address

        panel = page.locator("#tasks [data-places]", has_text="task_02")
        expect(panel.locator("h3 small")).to_have_text("21 of 31 pass")
        expect(panel.locator(".settled")).to_contain_text("only peer_to_peer trails")
        expect(page.locator("#tasks [data-places]", has_text="task_01")).to_contain_text(
            "Not settled"
        )

        means = page.locator(".means")
        before = means.locator("tbody th").first.bounding_box()["x"]
        assert means.evaluate("table => { table.scrollLeft = 999; return table.scrollLeft }") > 100
        assert means.locator("tbody th").first.bounding_box()["x"] == pytest.approx(before, abs=1)
