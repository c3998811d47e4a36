"""The overview and the run list of runs without grades, in a browser."""

import pytest
from browsing import in_both, report_of, texts
from playwright.sync_api import expect
from traces import START, Trace

pytestmark = pytest.mark.slow

DAYS = 110
MARKUP = "<img src=x onerror=ran=1>"
DAY = 86_400


def run(name, prompt, day, calls, errors=(), **labels):
    """Each call is a model, its cost, and the days that have passed since the run began."""
    trace = Trace(name, prompt, architecture=None, task=None, labels=labels)
    agent, later = trace.agent("solo"), {}
    for message in errors:
        trace.tool(agent, "fetch", {"why": message}, message, error=True)
    for model, cost, days in calls:
        later[len(trace)] = days
        call = trace.add("llm_call", agent, model=model, messages=[])
        usage = {"input": 100, "output": 10}
        trace.add("llm_response", call, text="Done.", usage=usage, cost_usd=cost)
    trace.finish(agent)
    events, days = [], 0
    for n, event in enumerate(trace):
        days = later.get(n, days)
        events.append(event | {"timestamp": START + DAY * (day + days) + n})
    return events


def production():
    """$1.10 of daily runs, $7.00 in a run over two days and two models, and $2.00 in a run that
    also has an unpriced call. Three runs meet one error, and one another."""
    for day in range(DAYS):
        errors = [f"Order {day} was not found"] * (day < 3)
        calls = [("small", 0.01, 0)]
        yield run(f"d{day:03}", f"Daily digest {day}", day, calls, errors, project="/srv/a/digest")
    calls = [("big", 5.0, 0), ("small", 2.0, 1)]
    yield run("long", "Go on.", 50, calls, [MARKUP], project="shop", title=f"Rewrite {MARKUP}")
    yield run("unpriced", "Try the new model.", 70, [("big", 2.0, 0), ("odd", None, 0)])


@pytest.fixture(scope="module")
def report(browser, tmp_path_factory):
    with report_of(browser, tmp_path_factory.mktemp("ungraded"), list(production())) as report:
        yield report


def expect_runs(page, *run_ids):
    expect(page.locator(".runs .id a")).to_have_text(list(run_ids))


def shown_rows(page, card):
    return texts(page, f"{card} tbody tr:visible")


@in_both
def test_the_overview_leads_from_the_cost_to_the_runs(report, face):
    with report.visit(face, bypass_csp=True) as page:
        assert texts(page, "h1") == ["112 runs cost at least $10.10 from 2026-01-01 to 2026-04-20."]
        assert page.locator(".cost-chart a").count() == DAYS
        assert page.locator(".cost-chart .partial").count() == 1
        first, second, *_ = shown_rows(page, "#costliest")
        assert first.startswith(f"Rewrite {MARKUP} long $7.00")
        assert second.startswith("Try the new model. unpriced ≥$2.00")
        assert MARKUP.partition("=")[0] in page.inner_text("#incidents")
        assert page.locator("main img").count() == 0

        page.get_by_role("link", name="$5.01, on 2026-02-20").click()
        expect_runs(page, "d050", "long")
        page.go_back()
        # The second day of the long run.
        page.locator(".cost-chart a").nth(51).click()
        expect_runs(page, "d051", "long")
        page.go_back()
        page.locator("#incidents tbody th a").first.click()
        expect_runs(page, "d002", "d001", "d000")
        page.go_back()
        page.get_by_role("link", name="Example").first.click()
        expect(page.locator(".turn:focus")).to_contain_text("was not found")


@in_both
def test_totals_switch_sort_and_say_what_they_fold(report, face):
    with report.visit(face) as page:
        totals = page.locator("#totals")
        assert [row.split(" $")[0] for row in shown_rows(page, "#totals")] == [
            *("shop 1", "(no project) 1 ≥$2.00 2 200 20", "/srv/a/digest 110")
        ]
        totals.get_by_role("button", name="Model", exact=True).click()
        assert shown_rows(page, "#totals")[1].startswith("small 111 $3.10")
        totals.get_by_role("link", name="small").click()
        expect(page.locator("#matches")).to_contain_text("111 of 112 runs")
        page.go_back()

        totals.get_by_role("button", name="Day").click()
        assert shown_rows(page, "#totals")[0].startswith("2026-04-20")
        totals.get_by_role("button", name="Cost").click()
        assert [row.split()[0] for row in shown_rows(page, "#totals")][:3] == [
            *("2026-02-20", "2026-03-12", "2026-02-21")
        ]
        assert len(shown_rows(page, "#totals")) == 10
        totals.get_by_role("button", name="Show 100 more rows").click()
        before = shown_rows(page, "#totals")
        assert len(before) == DAYS
        totals.get_by_role("link", name="2026-03-12").click()
        expect_runs(page, "d070", "unpriced")
        page.go_back()
        expect(totals.get_by_role("link", name="2026-03-12")).to_be_focused()
        assert shown_rows(page, "#totals") == before


@in_both
def test_the_list_has_titles_projects_and_dates_and_no_empty_column(report, face):
    with report.visit(face, "/runs") as page:
        assert texts(page, ".runs th:visible") == [
            *("Run", "Title", "Project", "Model", "Date (UTC)", "Incidents", "Model calls"),
            *("Tool calls", "Tokens", "Cost", "Time"),
        ]
        newest = "d109 Daily digest 109 …/digest small 2026-04-20 00:00"
        assert shown_rows(page, ".runs")[0].startswith(newest)
        page.get_by_role("button", name="Date").click()
        expect(page.locator(".runs .id a").first).to_have_text("d000")
        page.get_by_label("Search runs").fill("new model")
        expect_runs(page, "unpriced")
        assert not {"Project", "Cost"} & set(texts(page, ".runs th:visible"))


def test_both_pages_fit_a_phone(report):
    for address in ("/", "/runs"):
        with report.visit("file", address, width=360, color_scheme="dark") as page:
            assert page.evaluate("document.documentElement.scrollWidth") == 360
            wrapped = page.locator(".stacked")
            assert wrapped.count()
            assert wrapped.evaluate_all("all => all.every(e => e.scrollWidth <= e.clientWidth)")
