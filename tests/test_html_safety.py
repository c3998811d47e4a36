"""Trace text stays text, a request stays data, and the pages change nothing."""

import json
import re
from urllib.parse import urlencode

import pytest
from browsing import PROMPT, drawn_chart, hover_text, in_both, report_of, texts
from playwright.sync_api import expect
from traces import Trace

# It breaks out of an attribute, a script and a template, and holds tags that plotly honours.
BREAKOUT = "'\"></script></template><img src=x onerror=ran=1>"
PLOTLY = "<a href=x>a</a><i>&lt;"
MARKUP = f"{BREAKOUT}{PLOTLY}<!--<script>{{{{7*7}}}}\u2028\x1b"
INJECTED = "img, a[href=x], [onerror], main script:not([type]), .chart a, .chart [style*=italic]"


def hostile(passed):
    """Markup in each field that a page shows."""
    trace = Trace(
        f"{passed}{MARKUP}",
        PROMPT + MARKUP,
        architecture=BREAKOUT if passed else PLOTLY,
        task=MARKUP,
        labels={BREAKOUT: MARKUP, "note": MARKUP},
        limits={"pool_tokens": 100},
    )
    boss = trace.agent(PLOTLY, model=MARKUP, tools=["other"])
    trace.add("budget_settle", trace.add("budget_reserve", boss, tokens=30), tokens=30)
    trace.llm(boss, text=MARKUP, model=MARKUP)
    scout = trace.worker(boss, MARKUP, MARKUP)
    trace.tool(scout, f"get{MARKUP}", {MARKUP: passed}, {MARKUP: MARKUP, "oversized": True})
    trace.report_back(scout, ("It is oversized. " if passed else "It is red. ") + MARKUP)
    trace.tool(boss, MARKUP, result=MARKUP, error=True)
    trace.add(MARKUP, boss, text=MARKUP)
    trace.finish(boss, MARKUP)
    trace.grade(passed, failure_class=None if passed else MARKUP, reason=MARKUP)
    for event in trace:
        for key in ("event_id", "parent_event_id"):
            event[key] = event[key] and event[key] + BREAKOUT
    return trace


@pytest.fixture(scope="module")
def report(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    rejected = folder / "<img src=x onerror=ran=1>.jsonl"
    rejected.write_text(json.dumps(hostile(True)[0] | {"timestamp": BREAKOUT}) + "\n")
    sources = [hostile(True), hostile(False), rejected]
    with report_of(browser, folder, sources) as report:
        yield report


def assert_inert(page):
    assert "<img src=x onerror=ran=1>" in page.inner_text("main")
    assert page.locator(INJECTED).count() == 0
    assert page.evaluate("window.ran") is None


@in_both
def test_markup_in_a_trace_stays_text(report, face):
    # Without the policy, which would hide a lapse in escaping.
    with report.visit(face, bypass_csp=True) as page:
        chart = drawn_chart(page)
        assert PLOTLY in chart.locator(".annotation-text").all_text_contents()
        assert hover_text(page, chart.locator(".point").last).startswith(PLOTLY)
        assert "<img src=x onerror=ran=1>.jsonl:1" in texts(page, ".entry code")
        assert_inert(page)

        page.locator("#failures .cause-row a").first.click()
        expect(page.locator("#matches")).to_contain_text("1 of 2 runs")
        page.get_by_role("button", name="Clear").click()
        expect(page.locator(".runs tbody tr")).to_have_count(2)
        page.get_by_label("Architecture").select_option(PLOTLY)
        expect(page.locator(".runs .outcome")).to_have_text(["fail"])
        assert_inert(page)

        page.locator(".runs .id a").click()
        expect(page.locator("#evidence blockquote")).to_contain_text(BREAKOUT + PLOTLY)
        expect(page.locator("#transcript")).to_contain_text(BREAKOUT + PLOTLY)
        assert_inert(page)
        page.get_by_role("link", name="Tree and waterfall").click()
        chart = drawn_chart(page)
        assert hover_text(page, chart.locator(".point").last).startswith(f"{PLOTLY} spent 30")
        assert_inert(page)
        page.locator("#tree .is-tool").first.click()
        expect(page.locator("#payload b")).to_have_text(["tool_call", "tool_result"])
        expect(page.locator("#payload")).to_contain_text(PLOTLY)
        assert_inert(page)

        page.get_by_role("link", name="Compare with the nearest passing run").click()
        expect(page.locator(".comparison .changed").first).to_contain_text(PLOTLY)
        assert_inert(page)


@in_both
def test_markup_in_a_link_stays_text(report, face):
    asked = dict.fromkeys(("q", "task", "sort", "page"), BREAKOUT)
    with report.visit(face, f"/runs?{urlencode(asked)}", bypass_csp=True) as page:
        expect(page.locator("#no-match")).to_be_visible()
        expect(page.get_by_label("Search")).to_have_value(BREAKOUT)
        assert_inert(page)


@in_both
def test_the_policy_stops_a_script_that_got_in(report, face):
    inject = """() => {
        const script = Object.assign(document.createElement("script"), {text: "window.ran = 1"});
        document.body.append(script);
        return window.ran;
    }"""
    with report.browser.new_page() as page:
        page.goto(report.link(face, "/runs"))
        assert page.evaluate(inject) is None
    with report.visit(face, "/runs", bypass_csp=True) as page:
        assert page.evaluate(inject) == 1


@pytest.mark.parametrize("text", ["' or 1=1 --", "error('evaluated')", "\0\\%$1?", "9" * 400])
def test_no_parameter_becomes_sql(report, text):
    def get(path, *names):
        query = urlencode(dict.fromkeys(names, text) | {text: text})
        answer = report.server.request("GET", f"{path}?{query}")
        return answer.status, answer.body.decode()

    def matching(*names):
        status, body = get("/runs", *names)
        assert status == 200
        return int(re.search(r'data-matching="(\d+)"', body)[1])

    for name in ("q", "architecture", "task", "outcome", "failure_class", "cause", "audit"):
        assert matching(name) == 0
    assert matching("sort", "page", "where", "by", "by.note") == 2
    assert get("/", "where", "by") == get("/")
    assert get("/run", "id", "event")[0] == get("/compare", "a", "b")[0] == 404
    assert get("/payload", "id", "start", "end") == (200, "[]")


def test_the_pages_only_read(report):
    before = report.server.path.read_bytes()
    run_id = hostile(False).run_id
    query = urlencode({"id": run_id, "a": run_id, "b": run_id, "start": f"e0{BREAKOUT}"})
    for path in ("/", "/runs", "/run", "/compare", "/payload"):
        assert report.server.request("GET", f"{path}?{query}").status == 200
        for method in ("POST", "PUT", "DELETE"):
            assert report.server.request(method, f"{path}?{query}").status == 405
    assert report.server.path.read_bytes() == before
