"""A model's answers on the pages, and blind review by keyboard."""

import pytest
from browsing import Report, texts
from playwright.sync_api import expect
from processes import Server
from providers import Provider
from reading_model import GIVES_UP, run, says, text_of
from traces import rows, write_jsonl

import tracekit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

REASON = "It <b>quits</b> plainly."


def reader(request):
    if "whose fault" in text_of(request):
        return says("agent", "lookup", "It looked up the wrong id.")
    gave_up = "I give up" in text_of(request)
    return says("yes", "cannot finish this", REASON) if gave_up else says("no")


@pytest.fixture(scope="module")
def report(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("answers")
    path, file = folder / "s.duckdb", folder / "report.html"
    store = tracekit.open(path)
    store.ingest(write_jsonl(folder / "t.jsonl", run("a", GIVES_UP, False) + run("b") + run("c")))
    with Provider(reader) as model:
        store.ask("gave_up", model="m", base_url=model.url)
        store.ask(why=True, model="m", base_url=model.url)
    store.report("gave_up", html=file)
    with Server(path, "--by=gave_up") as server:
        yield Report(browser, file, server)


@pytest.mark.parametrize("face", ["file", "served"])
def test_the_quote_is_marked_and_rates_say_that_they_are_unchecked(report, face):
    with report.visit(face, "/run?id=a") as page:
        assert " ".join(texts(page, ".is-assistant mark.quoted")) == "cannot finish this"
        expect(page.locator(".model-answer").last).to_contain_text(REASON)
    with report.visit(face) as page:
        assert any("gave_up is a model's" in each for each in texts(page, ".notice"))
        expect(page.locator("#failures")).to_contain_text("A model's reading")


def test_a_sample_is_reviewed_blind_by_keyboard(report):
    with report.visit("served") as page:
        page.get_by_role("link", name="Review").click()
        page.get_by_role("link", name="gave_up").click()
        page.wait_for_load_state()
        page.keyboard.press("d")
        for left in ("3 runs", "2 runs", "1 run"):
            expect(page.locator("#review [role=status]")).to_contain_text(f"{left} to go")
            page.wait_for_load_state()
            shown = page.locator("main").inner_html()
            assert "Please handle case" in shown
            assert not any(word in shown for word in ("quits", "quoted", "Verdict", "total is"))
            page.keyboard.press("n")
        expect(page.locator("#review")).to_contain_text("agree with 2 of 3 reviews")
        expect(page.locator("#disagreements")).to_contain_text("It said yes, and you said no")
        page.wait_for_load_state()
        page.keyboard.press("b")
        last = page.locator("[data-reviewed]").get_attribute("data-reviewed")
        page.wait_for_load_state()
        page.keyboard.press("u")
        page.locator("[data-draw], #disagreements").wait_for()
    expected = dict.fromkeys("abc", "no") | {last: "unclear"}
    assert dict(rows(report.server.store, "select run_id, answer from reviews")) == expected
