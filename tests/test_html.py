"""What a reader does with the report, in the file and on the server alike."""

import re

import pytest
from browsing import drawn_chart, hover_text, in_both, relay, report_of, texts
from playwright.sync_api import expect
from traces import Trace, simple_run


def stopped(run_id, stop):
    trace = Trace(run_id, architecture="team", task="ship", limits={"pool_tokens": 100})
    boss = trace.agent("boss")
    for spent in (30, 55):
        trace.add("budget_settle", trace.add("budget_reserve", boss, tokens=spent), tokens=spent)
    if stop == "kill":
        trace.add("kill", boss, by="watcher", reason="looping")
        trace.tool(boss, "route_parcel")
        trace.llm(boss)
    else:
        trace.add("budget_refused", boss, requested=40, remaining=15)
    return trace


@pytest.fixture(scope="module")
def report(browser, tmp_path_factory):
    """solo passes 10 of 10. team passes 2 of 8, and has an incomplete and an ungraded run."""
    folder = tmp_path_factory.mktemp("report")
    (folder / "torn.jsonl").write_text('{"event_id": "e1", "event_type": "run_start"\n')
    team = {"architecture": "team", "task": "ship"}
    traces = [
        *(simple_run(f"solo-{n}", task="ship", trial=n + 1) for n in range(10)),
        *(relay(f"kept-{n}", True, **team) for n in range(2)),
        *(relay(f"lost-{n}", False, **team) for n in range(4)),
        stopped("refused", "budget"),
        stopped("killed", "kill"),
        Trace("cut-short", **team),
        simple_run("open", None, **team),
    ]
    sources = [*traces, folder / "torn.jsonl"]
    with report_of(browser, folder, sources) as report:
        yield report


def expect_runs(page, *run_ids):
    expect(page.locator(".runs .id a")).to_have_text(list(run_ids))


@in_both
def test_two_clicks_from_the_overview_to_the_evidence(report, face):
    with report.visit(face) as page:
        drawn_chart(page)
        page.locator(".answer").get_by_role("link", name="lost fact").click()
        expect_runs(page, "lost-0", "lost-1", "lost-2", "lost-3")
        page.locator(".runs .why").nth(1).click()

        expect(page.locator(".verdict")).to_have_text("fail Lost fact: oversized")
        assert page.url == report.link(face, "/run?id=lost-1")
        result, handoff = page.locator("#evidence .seen"), page.locator("#evidence blockquote")
        expect(result.locator(".fact")).to_have_text("oversized true")
        expect(handoff).to_have_text("The parcel is red.")
        expect(handoff).to_be_in_viewport()
        assert result.bounding_box()["y"] == handoff.bounding_box()["y"]

        page.get_by_role("link", name="Compare with the nearest passing run").click()
        expect(page.locator("h1")).to_have_text("The runs differ in 1 of 2 tool calls")
        expect(page.locator(".changed mark")).to_have_text(["red", "oversized", "ship", "hold"])
        page.go_back()
        page.go_back()
        expect_runs(page, "lost-0", "lost-1", "lost-2", "lost-3")


@in_both
def test_the_overview_shows_the_figures_of_the_views(report, face):
    with report.visit(face) as page:
        assert texts(page, "h1") == ["solo leads, and the trials support that."]
        assert texts(page, ".answer .cause") == [
            "The commonest cause of failure is lost fact, in 4 of 6 failed runs."
        ]
        assert texts(page, ".tile") == [
            *("Passed 12", "Failed 6", "Incomplete 1", "Ungraded 1"),
            *("Violations 1", "Rejected lines 1"),
        ]
        rates = report.server.store.sql("from pass_rates order by architecture").to_dicts()
        written = "{architecture} {pass_rate:.0%} {passed}/{graded} {low:.0f}\u2013{ci_high:.0%}"
        assert texts(page, ".columns .rate") == [
            written.format(**row, graded=row["passed"] + row["failed"], low=100 * row["ci_low"])
            for row in rates
        ]
        means = report.server.store.sql("from call_counts order by architecture").to_dicts()
        for column, place in (("mean_llm_calls", 5), ("mean_tool_calls", 6), ("mean_tokens", 8)):
            shown = texts(page, f"[aria-label='Means per run'] td:nth-child({place})")
            assert shown == [f"{row[column]:,.1f}" for row in means]
        assert texts(page, "#failures .cause-row > a:first-child")[0] == (
            "Lost fact coordination_failure 4"
        )
        assert {"solo 150 10 10", "scout 360 6 6"} <= set(texts(page, ".agent"))
        assert "torn.jsonl:1" in page.inner_text("main")
        assert "Simulated" not in page.inner_text("main")

        point = drawn_chart(page).locator(".point").first
        assert hover_text(page, point) == "solo100% of 10 pass; tokens per run: 15.0"
        page.locator(".use").get_by_role("button", name="Model calls").click()
        expect(page.locator(".chart .xtitle")).to_have_text("Mean model calls per run")


@in_both
def test_bars_points_and_tiles_filter_the_runs(report, face):
    with report.visit(face) as page:
        page.locator(".rate .bar").nth(1).click()
        expect(page.locator("#matches")).to_contain_text("10 of 20 runs")
        expect(page.get_by_label("Architecture")).to_have_value("team")
        page.go_back()
        point = drawn_chart(page).locator(".point").first
        hover_text(page, point)
        point.click(force=True)
        expect_runs(page, *(f"solo-{n}" for n in range(10)))
        page.go_back()
        page.get_by_role("link", name="Violations").click()
        expect_runs(page, "killed")


@in_both
def test_filters_search_and_sort_are_kept_in_the_link(report, face):
    with report.visit(face, "/runs") as page:
        assert texts(page, ".runs .outcome")[:8] == [*["fail"] * 6, "incomplete", "ungraded"]
        page.get_by_label("Outcome").select_option("pass")
        expect(page.locator("#matches")).to_contain_text("12 of 20 runs")
        page.get_by_label("Search").fill("SOLO- ship")
        expect(page.locator("#matches")).to_contain_text("10 of 20 runs")
        page.get_by_role("button", name="Trial").click()
        expect(page.locator("[aria-sort=ascending]")).to_have_text("Trial")
        page.get_by_role("button", name="Trial").click()
        latest_first = [f"solo-{n}" for n in reversed(range(10))]
        expect_runs(page, *latest_first)

        page.reload()
        expect_runs(page, *latest_first)
        expect(page.get_by_label("Search")).to_have_value("SOLO- ship")
        page.get_by_label("Search").fill("no such words")
        expect(page.locator("#no-match")).to_be_visible()
        page.get_by_role("button", name="Clear").click()
        expect(page.locator(".runs tbody tr")).to_have_count(20)


@in_both
def test_the_tree_folds_and_shows_payloads(report, face):
    with report.visit(face, "/run?id=lost-0") as page:
        page.get_by_role("link", name="Tree and waterfall").click()
        steps = page.get_by_role("treeitem")
        scout = page.locator("#tree .is-agent", has_text="scout")
        expect(scout).to_contain_text("lost fact: oversized")
        # The scout runs from second 5 to second 10, and its boss from 1 to 14.
        assert texts(page, "#tree .is-agent > :nth-child(n + 3)") == [
            *("13.0 s", "120 180 in all", "5.0 s", "60")
        ]
        lane, bar = (scout.locator(part).bounding_box() for part in (".lane", ".lane i"))
        assert (bar["x"] - lane["x"]) / lane["width"] == pytest.approx(4 / 13, abs=0.02)
        assert bar["width"] / lane["width"] == pytest.approx(5 / 13, abs=0.02)

        steps.filter(has_text="get_parcel").click()
        expect(page.locator("#payload b")).to_have_text(["tool_call", "tool_result"])
        expect(page.locator("#payload")).to_contain_text('"colour": "red"')
        assert page.url == report.link(face, "/run?id=lost-0&event=e8")
        page.reload()
        expect(page.locator("#tree [aria-selected=true]")).to_contain_text("get_parcel")
        scout.locator(".twisty").click()
        expect(steps.filter(has_text="get_parcel")).to_have_count(0)
        page.get_by_role("button", name="Collapse all").click()
        expect(steps.locator(".name")).to_have_text(["start of the runteam", "boss", "gradefail"])
        page.locator("#payload").get_by_role("link", name="Show in the transcript").click()
        expect(page.locator(".turn:focus")).to_contain_text("scout")


@in_both
def test_the_pool_burns_down_to_the_refusal_or_kill(report, face):
    for run_id, levels in (("refused", [100, 70, 15, 15]), ("killed", [100, 70, 15])):
        with report.visit(face, f"/run?id={run_id}&view=tree") as page:
            chart = drawn_chart(page)
            assert chart.evaluate("chart => chart.data[0].y") == levels
            expect(chart.locator(".annotation-text")).to_have_text(run_id)
            assert 2 < chart.evaluate("chart => chart.layout.shapes[0].x0") <= 3


@in_both
def test_the_differences_and_the_ledger_sort_by_their_headings(report, face):
    for address, card, heading, column in (
        ("/", "#why .listing >> nth=-1", "B", 3),
        ("/run?id=refused&view=tree", "#ledger .listing", "Requested", 3),
    ):
        with report.visit(face, address) as page:
            page.locator("#ledger summary").evaluate_all("all => all.map(each => each.click())")
            table, orders = page.locator(card), []
            for _ in range(2):
                table.get_by_role("button", name=heading, exact=True).click()
                cells = table.locator(f"tbody td:nth-child({column})").all()
                orders.append([float(cell.get_attribute("data-value")) for cell in cells])
            assert orders[0] == sorted(orders[0], reverse=True) != orders[1] == sorted(orders[0])


def tab_to(page, target):
    target.wait_for()
    for _ in range(40):
        page.keyboard.press("Tab")
        if target.evaluate("target => target === document.activeElement"):
            assert target.evaluate("target => getComputedStyle(target).outlineStyle") != "none"
            return
    pytest.fail(f"the Tab key does not reach {target}")


@in_both
def test_by_keyboard_alone(report, face):
    with report.visit(face) as page:
        for name in ("lost fact", "lost-0", "Tree and waterfall"):
            tab_to(page, page.get_by_role("link", name=name, exact=True))
            page.keyboard.press("Enter")
        tab_to(page, page.get_by_role("tree"))
        selected = page.locator("#tree [aria-selected=true]")
        for key, text in (
            ("End", "grade"),
            ("ArrowUp", "route_parcel"),
            ("ArrowUp", "get_parcel"),
            ("ArrowLeft", "scout"),
        ):
            page.keyboard.press(key)
            expect(selected).to_contain_text(text)
        page.keyboard.press("Enter")
        expect(selected).to_have_attribute("aria-expanded", "false")
        expect(page.locator("#payload")).to_contain_text("The parcel is red.")


@in_both
def test_an_architecture_keeps_its_colour_in_light_and_dark(report, face):
    def style(selector, name):
        script = "(each, name) => getComputedStyle(each)[name]"
        return page.locator(selector).last.evaluate(script, name)

    def brightness():
        return sum(map(int, re.findall(r"\d+", style("body", "backgroundColor")))) / 3

    with report.visit(face, color_scheme="dark") as page:
        drawn_chart(page)
        assert brightness() < 50
        page.get_by_role("button", name="Switch between light and dark").click()
        assert brightness() > 200
        team = style(".columns .rate:has-text('team') .fill", "fill")
        assert team != style(".columns .rate:has-text('solo') .fill", "fill")
        expect(page.locator(".chart .point").last).to_have_css("fill", team)
        page.locator("#failures .example").first.click()
        page.get_by_role("link", name="Tree and waterfall").click()
        expect(page.locator("#tree .is-agent .lane i").first).to_have_css("background-color", team)
