"""A run's page on code, time and incidents, in the file and on the server alike."""

from urllib.parse import urlencode

import pytest
from browsing import in_both, report_of, texts
from playwright.sync_api import expect
from reading_runs import MEANT, SIGNS, UNFENCED, WRITTEN, retrieving, write_all

from tracekit._database import Database

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def report(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("code")
    with report_of(browser, folder, write_all(folder)) as report:
        yield report


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth - innerWidth") <= 0


@in_both
def test_a_coding_run_on_a_phone(report, face):
    with report.visit(face, "/run?id=mending", width=390) as page:
        assert texts(page, "h1") == ["Make retries a number."]
        assert texts(page, ".files p") == [
            "shop.json +1 \N{MINUS SIGN}1",
            "setup.cfg +1 \N{MINUS SIGN}1 not traced to a call",
        ]
        page.get_by_role("link", name="shop.json", exact=True).click()
        turn = page.locator(".turn:focus")
        assert texts(page, ".turn:focus .removed, .turn:focus .added") == [
            *('"retries": "3"', '"retries": 3')
        ]
        assert "old_string" not in turn.inner_text()
        page.keyboard.press("j")
        assert turn.locator(".edit pre").text_content() == WRITTEN + "\n"
        page.locator(".strip .failed").click()
        expect(turn).to_contain_text("call 5, event e12")
        assert fits(page)

        for said, marked in (('"retries": "3"', ".removed"), ("2.50]", ".written")):
            page.goto(report.link(face, "/runs?" + urlencode({"said": said, "role": "arguments"})))
            page.locator(".snippet").first.click()
            expect(page.locator(f"{marked} mark.hit").first).to_be_in_viewport()


@in_both
def test_what_a_long_run_merges_or_cuts_is_said(report, face):
    with report.visit(face, "/run?id=busy") as page:
        expect(page.locator("#actions")).to_contain_text("250 tool calls in order, 3 to a column")
        assert page.locator(".strip a").count() == 83 + 1
        expect(page.locator(".edit .notice")).to_contain_text("characters are left out here")


@in_both
def test_unfenced_code_stays_as_typed_and_so_can_all_text(report, face):
    with report.visit(face, "/run?id=writing") as page:
        replies = page.locator(".is-assistant .words")
        assert [text.strip() for text in replies.all_text_contents()[:5]] == [
            *UNFENCED.values(),
            SIGNS,
        ]
        formatted = ".is-assistant :is(h4, strong, em, blockquote)"
        assert texts(page, formatted) == ["Plan", "Read", "Mend", "So they say."]
        replies.last.click()
        page.locator(".turn-links").get_by_text("As typed").click()
        assert replies.last.text_content() == MEANT
        page.keyboard.press("m")
        page.keyboard.press("m")
        assert len(texts(page, formatted)) == 4


@in_both
def test_the_missed_call_and_the_one_wrong_value_stand_out(report, face):
    with report.visit(face, "/run?id=gave-up") as page:
        expect(page.locator("#missed")).to_contain_text("L-306")
        page.keyboard.press("d")
        expect(page.locator(".pair.only_b:focus")).to_contain_text("renew_loans")
        for address in ("/run?id=mistook", "/compare?a=mistook&b=right"):
            page.goto(report.link(face, address))
            expect(page.locator("mark.wrong")).to_have_text("L-305")
            field = page.locator(".fact:has(mark.wrong)")
            expect(field).to_have_css("background-color", "rgba(0, 0, 0, 0)")


@in_both
def test_incidents_and_the_growing_context_link_to_their_turns(report, face):
    with report.visit(face, "/run?id=growing", width=390) as page:
        assert texts(page, "h1") == ["Attic clean-up"]
        turn = page.locator(".turn:focus")
        page.locator("#incidents p", has_text="Cache miss").get_by_role("link").click()
        expect(turn).to_contain_text("Box 4.")
        expect(turn.locator(".is-incident")).to_contain_text("3,000 tokens")

        expect(page.locator("#context")).to_contain_text("up to 8,000 tokens")
        heights = page.locator("#context .prompt").evaluate_all(
            "all => all.map(bar => Math.round(0.8 * parseFloat(bar.getAttribute('height'))))"
        )
        assert heights == [10, 20, 30, 40, 50, 60, 70, 80, 15, 25, 35]
        page.locator("#context .compaction").click()
        expect(turn.locator(".is-incident")).to_contain_text("the prompt shrank by 6,500 tokens")
        assert fits(page)

        page.goto(report.link(face, "/run?id=uncached"))
        expect(page.locator("#context .hint")).to_have_text("10 prompts of up to 10 tokens.")


@in_both
def test_the_waterfall_has_every_span_and_marks_the_critical_path(report, face):
    with report.visit(face, f"/run?id={retrieving().trace_id}&view=tree", width=390) as page:
        rows = page.locator("#tree .step").evaluate_all(
            "all => all.map(row => [row.ariaLevel,"
            " row.querySelector('.name').title.split('\\n')[0],"
            " row.matches('.critical'), row.querySelector('.lane i').style.left])"
        )
        assert rows == [
            ["1", "request", True, "0%"],
            ["2", "librarian", True, "2%"],
            ["3", "answer chain", True, "4%"],
            ["4", "retrieve", True, "6%"],
            ["4", "audit", False, "6%"],
            ["4", "gpt-4o", True, "88%"],
        ]
        expect(page.locator("#critical")).to_contain_text("retrieve (40.0 s), gpt-4o (4.0 s)")
        assert texts(page, "#tree .flag") == ["failed"]
        assert fits(page)


def test_a_runs_pages_show_the_cautions(report):
    # This waits for the server, which may still be answering an earlier test's page.
    with Database(report.file.with_name("store.duckdb")).write() as connection:
        connection.execute("insert into _cached_underived_runs (run_id) values ('heavy')")
    for view in ("", "&view=tree"):
        with report.visit("served", f"/run?id=growing{view}") as page:
            expect(page.locator(".notice")).to_contain_text("leave out 1 run")
