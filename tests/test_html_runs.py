"""The run list in a browser: its search of the transcripts, its filters and its pages."""

import json
from urllib.parse import urlencode

import pytest
from browsing import in_both, relay, report_of, texts
from conversations import calls_run, shop_messages, shop_run
from playwright.sync_api import expect
from traces import simple_run, write_jsonl

import tracekit

MARKUP = "<img src=x onerror=ran=1>"


@pytest.fixture(scope="module")
def report(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    traces = [
        shop_run("polite", True, task="shop"),
        shop_run("rude", False, shop_messages("B-2", f"100% wrong {MARKUP}"), task="shop"),
        calls_run("escaped", ("send", {"body": json.dumps({"to": "Zoë"})})),
        relay("lost", False, task="task_007"),
        *(simple_run(f"n{n:03}", task=str(n % 20), trial=n // 20) for n in range(120)),
    ]
    with tracekit.open(folder / "store.duckdb") as store:
        store.ingest(write_jsonl(folder / "noted.jsonl", [*traces[0], *traces[1]]))
        store.note("rude", "Sounded cross.", tag="tone")
        store.note("rude", tag="revisit")
        store.note("polite", tag="tone")
    with report_of(browser, folder, traces[2:]) as report:
        yield report


def expect_runs(page, *run_ids):
    expect(page.locator(".runs .id a")).to_have_text(list(run_ids))


@in_both
def test_a_hit_leads_to_its_place_and_back_by_keyboard(report, face):
    with report.visit(face, "/runs") as page:
        page.keyboard.press("/")
        page.keyboard.type("b-2")
        page.keyboard.press("Enter")
        expect(page.get_by_role("link", name="rude")).to_be_focused()
        assert texts(page, ".snippet small") == ["user", "arguments"]
        assert texts(page, ".snippet mark") == ["B-2", "B-2"]
        assert ("in this file" in page.inner_text("#matches")) == (face == "file")
        for key in ("j", "j", "Enter"):
            page.keyboard.press(key)
        expect(page.locator(".turn:focus .arguments mark.hit")).to_have_text("B-2")
        page.go_back()
        expect(page.locator(".snippet").nth(1)).to_be_focused()
        expect(page.get_by_label("Find in the transcripts")).to_have_value("b-2")


@in_both
def test_both_faces_find_the_same(report, face):
    cases = [
        ({"said": "ZOË"}, ["escaped"]),
        ({"said": "100%"}, ["rude"]),
        ({"said": "has left", "role": "reasoning"}, ["rude", "polite"]),
        ({"said": "has left", "role": "assistant", "outcome": "pass"}, ["polite"]),
        ({"said": "rule 39 holds", "role": "system", "sort": "run_id"}, ["polite", "rude"]),
        ({"said": r"order [a]-\d", "regex": 1, "role": "user"}, ["polite"]),
        ({"said": "list_stock", "tag": "revisit"}, ["rude"]),
        ({"said": "parcel is red"}, ["lost"]),
        ({"said": "Show all"}, []),
        ({"q": "task 7"}, ["lost", *(f"n{n:03}" for n in range(7, 120, 20))]),
        ({"q": "“Task 7” trial 2"}, ["n047"]),
        ({"q": 'task:shop "sounded cross"'}, ["rude"]),
        ({"q": '"cross sounded"'}, []),
        ({"tag": "tone"}, ["rude", "polite"]),
        ({"q": "tag:revisit"}, ["rude"]),
        ({"tag": "(none)", "outcome": "fail"}, ["lost"]),
        ({"topic": "no such topic"}, []),
    ]
    with report.visit(face, "/runs") as page:
        for asked, run_ids in cases:
            page.goto(report.link(face, f"/runs?{urlencode(asked)}"))
            expect(page.locator("#matches")).to_contain_text(f"{len(run_ids)} of 124 runs")
            expect_runs(page, *run_ids)


@in_both
def test_a_snippet_stays_text_and_a_bad_pattern_says_why(report, face):
    with report.visit(face, "/runs?q=wrong", bypass_csp=True) as page:
        page.get_by_role("button", name="Look for them in the transcripts").click()
        expect(page.locator(".snippet")).to_contain_text(MARKUP)
        assert page.locator("main img").count() == 0
        page.get_by_label("Regular expression").check()
        page.get_by_label("Find in the transcripts").fill("wrong(")
        expect(page.get_by_role("alert")).to_contain_text("regular expression is not valid")
        page.get_by_role("button", name="Clear").click()
        expect(page.locator("#matches")).to_contain_text("124 runs")
        expect(page.get_by_role("alert")).to_have_count(0)
        page.goto(report.link(face, "/runs?said=x&role=robot"))
        expect(page.get_by_role("alert")).to_contain_text("There is no role 'robot'")


@in_both
def test_tasks_sort_by_number_and_a_page_is_kept_on_the_way_back(report, face):
    with report.visit(face, "/runs?sort=task") as page:
        assert texts(page, "[name=task] option")[1:21] == [str(n) for n in range(20)]
        assert texts(page, ".runs .task") == [str(n // 6) for n in range(100)]
        page.get_by_role("button", name="Next").click()
        expect(page.locator(".runs .id a").first).to_have_text("n096")
        expect(page.locator("#pager")).to_contain_text("Page 2 of 2")
        link = page.get_by_role("link", name="rude")
        link.scroll_into_view_if_needed()
        for leave in (page.go_back, page.locator("[data-list]").click):
            height = page.evaluate("scrollY")
            link.click()
            page.locator("#transcript").wait_for()
            leave()
            expect(link).to_be_focused()
            assert page.evaluate("scrollY") == height > 0
        page.get_by_role("link", name="n096").click()
        page.locator("#previous-run[href*=n076]").wait_for()


def test_the_served_list_shows_that_it_waits_and_that_it_failed(report):
    with report.visit("served", "/runs", status=503) as page:
        held = []
        page.route("**/runs?*", lambda route: held.append(route))
        with page.expect_request("**/runs?*"):
            page.get_by_label("Outcome").select_option("fail")
        expect(page.locator("#matches")).to_have_text("Filtering…")
        expect(page.locator("#results")).to_have_attribute("aria-busy", "true")
        held[0].fulfill(status=503, body="</head><main><h1>The store is busy</h1></main>")
        expect(page.get_by_role("alert")).to_contain_text("out of date. The store is busy")
        page.unroute("**/runs?*")
        page.get_by_role("button", name="Try again").click()
        expect_runs(page, "rude", "lost")
        expect(page.get_by_role("alert")).to_have_count(0)


def test_a_phone_names_the_task_and_has_room_for_a_finger(report):
    with report.visit("file", "/runs?said=lookup", width=375) as page:
        page.locator(".snippet").first.wait_for()
        label = "cell => getComputedStyle(cell, '::before').content"
        assert "Task" in page.locator(".runs .task").first.evaluate(label)
        assert page.get_by_role("button", name="Trial").bounding_box()["height"] >= 36
        assert page.evaluate("document.documentElement.scrollWidth") == 375
