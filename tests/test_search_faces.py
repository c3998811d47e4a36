"""The command, the server and a report file find the same hits, and each hit opens marked."""

import json
import random
from collections import Counter
from urllib.parse import urlencode

import pytest
from browsing import in_both, report_of, texts
from conversations import asks, calls_run, shop_messages, shop_run
from playwright.sync_api import expect
from traces import Trace

from tracekit._rendering.html.site import Site

FLIGHTS = [{"flight": "HAT1", "seats": 4}, {"flight": "HAT2", "seats": 7}]
# Each query, with the number of hits in each run that has any, and the words marked at the first.
QUERIES = [
    ("Booking ID: QX7", {"markdown": 1}, "Booking ID: QX7"),
    ("**Booking ID:** QX7", {"markdown": 1}, "Booking ID: QX7"),
    ("  “booking id”  ", {"markdown": 1}, "Booking ID"),
    ("'QX7 Total: $50'", {"markdown": 1}, "QX7 Total: $50"),
    # Stars inside a word may be code, so the page keeps them.
    ("unbelievable", {"markdown": 1}, "un**believ**able"),
    ("pack bags board early", {"markdown": 1}, "Pack bags Board early"),
    ("gate B4", {"markdown": 1}, "gate B4"),
    ("don't worry", {"markdown": 1, "plain": 1}, "Don\u2019t worry"),
    ("don\u2019t worry", {"markdown": 1, "plain": 1}, "Don\u2019t worry"),
    ('"cabin": "business"', {"json": 2}, "cabin business" * 2),
    ('"cabin":"business"', {"json": 2}, "cabin business" * 2),
    ("cabin business", {"json": 2, "plain": 1}, "cabin business" * 2),
    ("cabin: business", {"json": 2, "plain": 1}, "cabin business" * 2),
    ("book cabin", {"json": 1}, "book cabin"),
    ('"fare": -5', {"json": 1}, "fare -5"),
    ('"fare": 5', {}, ""),
    ("HAT2 7", {"json": 1}, "seats HAT2 7"),
    ("flight seats", {"json": 1}, "flight flight seats HAT1"),
    ('"seats": 7', {"json": 1}, "seats 7"),
    ("red, green", {"json": 1}, "red, green"),
    ("Zoë Ödön", {"json": 1}, "Zoë, Ödön"),
    ("FAILED test_pay", {"terminal": 1}, "FAILED test_pay"),
    ("test pay", {}, ""),
    ("x = 1", {}, ""),
    ("urgency extreme", {"team": 1}, "urgency extreme"),
    ("weigh the crate", {"team": 1}, "Weigh the crate"),
    ("stays ashore", {"team": 1}, "stays ashore"),
    ("needle in the middle", {"terminal": 1}, "needle in the middle"),
    ("* " * 30 + "x", {}, ""),
    ("Show all", {}, ""),
    ("again", {"many": 5}, "again"),
    # The cause that is marked on this turn quotes it again.
    ("server is overloaded", {"graded": 1}, "server is overloaded" * 2),
    ("far too curt", {"graded": 1}, "far too curt"),
    # The answer is in no message, so it counts beside the hit in the tool's result.
    ("mooring", {"graded": 2}, "mooring"),
]


def saying(run_id, reply):
    messages = [*shop_messages()[:2], {"role": "assistant", "content": reply}]
    return shop_run(run_id, True, messages, task="shop")


def delegating():
    trace = Trace("team")
    boss = trace.agent("boss")
    request = asks("ask_scout", "c1", job="Look.", urgency="extreme")["function"]
    trace.add("llm_response", trace.add("llm_call", boss, model="m"), tool_calls=[request])
    trace.report_back(trace.worker(boss, "scout", "Weigh the **crate**."), "It is heavy.")
    trace.finish(boss, "It stays *ashore*.")
    return trace


def graded():
    trace = Trace("graded")
    clerk = trace.agent("clerk")
    trace.add("error", trace.add("llm_call", clerk, model="m"), message="The server is overloaded.")
    trace.tool(clerk, "look", {}, "One mooring is free.")
    trace.finish(clerk, "Take the mooring.")
    trace.add("grade", trace.root, passed=False, scorer="manners", reason="It was far too curt.")
    return trace


@pytest.fixture(scope="module")
def report(browser, tmp_path_factory):
    reply = (
        "- **Booking ID:** QX7\n- **Total**: $50\n\nIt is un**believ**able. Don\u2019t worry.\n\n"
        "1. Pack bags\n2. Board early\n\n| what | where |\n|---|---|\n| gate | `B4` |"
    )
    booked = {"cabin": "business", "fare": -5, "flights": FLIGHTS, "bags": ["red", "green"]}
    log = "\x1b[31mFAILED\x1b[0m test_pay\nx 1\n" + "* " * 80
    filler = "hay " * (Site(None, served=True).most_chars // 4)
    traces = [
        saying("markdown", reply),
        saying("plain", "Cabin: Business. I said don't worry."),
        calls_run(
            "json",
            ("book", {"cabin": "business"}, json.dumps(booked)),
            ("send", {"body": json.dumps({"to": ["Zoë", "Ödön"]})}),
        ),
        calls_run(
            "terminal", ("run", {}, log), ("cat", {}, f"{filler}needle in the middle {filler}")
        ),
        calls_run("many", *(("say", {}, f"again {number}") for number in range(5))),
        delegating(),
        graded(),
    ]
    with report_of(browser, tmp_path_factory.mktemp("faces"), traces) as report:
        yield report


def listed(report, face, page, **asked):
    """Each listed run's number of hits, and the links of those that are shown."""
    page.goto(report.link(face, f"/runs?{urlencode(asked)}"))
    expect(page.locator("[name=said]")).to_have_value(asked["said"])
    expect(page.locator("#matches")).to_contain_text(" run")
    rows = page.locator(".hits").evaluate_all(
        """rows => rows.map(row => [
            [...row.querySelectorAll("a")].map(link => link.getAttribute("href").replace("#", "")),
            row.previousElementSibling.querySelector("a").title,
            Number(row.querySelector("button")?.textContent.match(/\\d+/) ?? 0),
        ])"""
    )
    counts = {run_id: len(links) + more for links, run_id, more in rows}
    return counts, {run_id: links for links, run_id, _ in rows}


def marked(report, face, page, link):
    page.goto(report.link(face, link))
    expect(page.locator("mark.hit").first).to_be_in_viewport()
    return " ".join(texts(page, "mark.hit"))


def test_the_command_finds_what_is_shown_and_what_is_raw(report):
    for said, counts, _ in QUERIES:
        assert Counter(report.server.store.search(said)["run_id"]) == counts, said


@in_both
def test_the_pages_find_the_same_and_open_it_marked(report, face):
    with report.visit(face, "/runs") as page:
        for said, expected, words in QUERIES:
            counts, links = listed(report, face, page, said=said)
            assert counts == expected, said
            if links:
                shown = marked(report, face, page, links[next(iter(expected))][0])
                assert shown.replace(" ", "") == words.replace(" ", ""), said
                assert page.locator(".notice mark").count() == said.startswith("needle"), said


@in_both
def test_roles_and_regular_expressions_agree(report, face):
    cases = [
        ({"said": "cabin", "role": "arguments"}, {"json": 1}),
        ({"said": "cabin", "role": "assistant"}, {"json": 1, "plain": 1}),
        ({"said": "curt", "role": "grader"}, {"graded": 1}),
        ({"said": "overloaded", "role": "error"}, {"graded": 1}),
        ({"said": "curt", "role": "assistant"}, {}),
        ({"said": r"\*\*Total", "regex": 1}, {"markdown": 1}),
        ({"said": "(?-i)Cabin", "regex": 1}, {"plain": 1}),
        ({"said": r'zoë", "\p{L}+', "regex": 1}, {"json": 1}),
    ]
    with report.visit(face, "/runs") as page:
        for asked, expected in cases:
            assert listed(report, face, page, **asked)[0] == expected, asked
            hits = report.server.store.search(
                asked["said"], asked.get("role"), regex="regex" in asked
            )
            assert Counter(hits["run_id"]) == expected, asked


@in_both
def test_hits_past_the_third_can_be_opened(report, face):
    with report.visit(face, "/runs?said=again") as page:
        page.get_by_role("button", name="Show 2 more in this run").click()
        expect(page.locator(".snippet").nth(3)).to_be_focused()
        page.locator(".snippet").nth(4).click()
        expect(page.locator(".turn:has(mark.hit) .result")).to_have_text("again 4")
        page.go_back()
        expect(page.locator(".snippet")).to_have_count(5)


def test_a_file_says_which_texts_it_had_no_room_for(browser, tmp_path):
    noise = random.Random(0).randbytes(2_000_000).hex()
    traces = [calls_run("huge", ("cat", {}, noise)), calls_run("small", ("cat", {}))]
    with (
        report_of(browser, tmp_path, traces) as report,
        report.visit("file", "/runs?said=cat") as page,
    ):
        expect(page.locator("#matches")).to_contain_text("no room for the texts of 1")


def test_the_faces_agree_on_tau_bench(corpus, browser, tmp_path):
    file = corpus / "tau-bench/gpt-4o-airline.json"
    # What the file's own messages hold, less the stars of bold text.
    runs = [
        " ".join(
            text.replace("*", "").lower()
            for message in run["traj"]
            for text in [message["content"] or ""]
        )
        for run in json.loads(file.read_text())
    ]
    with report_of(browser, tmp_path, [file]) as report:
        for said in ("Reservation ID: HATHAT", '"reservation_id": "HATHAT"', " I\u2019m afraid "):
            hits = Counter(report.server.store.search(said)["run_id"])
            plain = said.strip().lower().replace("\u2019", "'")
            assert len(hits) == sum(plain in run.replace("\u2019", "'") for run in runs) > 0, said
            for face in ("file", "served"):
                with report.visit(face, "/runs") as page:
                    counts, links = listed(report, face, page, said=said)
                    assert counts == hits, said
                    for link, *_ in list(links.values())[:3]:
                        assert marked(report, face, page, link)
                        assert page.locator(".notice mark").count() == 0
