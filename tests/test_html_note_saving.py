"""Nothing that a reader types is lost, and saving needs no reload."""

from contextlib import contextmanager
from itertools import count

import pytest
from browsing import relay, texts, watched
from playwright.sync_api import expect
from processes import Server
from traces import simple_run, write_jsonl

import tracekit

pytestmark = pytest.mark.slow
UNUSED_RUNS = (f"run-{number:02}" for number in count(1))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saving")
    traces = [relay(f"run-{number:02}", False, trial=number) for number in range(15)]
    traces += [simple_run(f"f{n:03}", False, task="many", trial=n) for n in range(1, 104)]
    with tracekit.open(folder / "store.duckdb") as store:
        store.ingest(write_jsonl(folder / "t.jsonl", [each for trace in traces for each in trace]))
        for tag in ("slow", "rude"):
            store.note("run-00", tag=tag)
    with Server(folder / "store.duckdb") as server:
        yield server


class Reader:
    """A page on a run that has no notes yet."""

    def __init__(self, page, server):
        self.page, self.server, self.run = page, server, next(UNUSED_RUNS)
        self.remark = page.get_by_role("textbox", name="Note")
        self.status = page.locator("#note-status")
        page.goto(f"{server.url}/run?id={self.run}")

    def click_tag(self, tag):
        self.page.locator(f"[data-tag={tag}]").click()

    def saved(self):
        expect(self.status).to_have_text("Saved.")
        return self.server.store.note(self.run).select("text", "tag", "verdict").rows()

    @contextmanager
    def slow_save(self):
        """The first note that is sent arrives only after the block."""
        held = []
        self.page.route("**/notes", lambda route: route.continue_() if held else held.append(route))
        yield held
        while not held:
            self.page.wait_for_timeout(20)
        held[0].continue_()


@pytest.fixture
def reader(browser, server):
    with watched(browser, server.url, status=503) as page:
        yield Reader(page, server)


def test_a_clicked_tag_saves_the_remark_and_the_verdict_too(reader):
    reader.remark.fill("It was fine.")
    reader.page.get_by_label("Verdict").select_option("pass")
    reader.click_tag("slow")
    assert reader.saved() == [("It was fine.", "slow", "pass")]
    expect(reader.remark).to_have_value("")
    reader.page.get_by_label("Tag").fill("slow")
    reader.remark.fill("Again.")
    reader.click_tag("rude")
    assert reader.saved()[1:] == [("Again.", None, None), (None, "rude", None)]


def test_a_second_tag_during_a_save_is_kept(reader):
    with reader.slow_save():
        reader.page.keyboard.type("12")
        expect(reader.status).to_have_text("Saving…")
    assert reader.saved() == [(None, "slow", None), (None, "rude", None)]
    assert texts(reader.page, ".note .tag") == ["slow", "rude"]


def test_typing_goes_on_through_a_save(reader):
    page = reader.page
    page.evaluate("window.sameDocument = true")
    with reader.slow_save():
        page.keyboard.type("caFirst\nanever ")
    assert reader.saved() == [("First", None, None)]
    page.keyboard.type("pun")
    expect(reader.remark).to_have_value("never pun")
    expect(reader.status).to_be_empty()
    expect(page.locator(".has-cause .is-note")).to_have_text("Note First")
    assert page.evaluate("window.sameDocument")


def test_a_draft_survives_a_reload_and_a_restart(browser, server):
    with Server(server.path) as first, watched(browser, first.url, status=403) as page:
        reader = Reader(page, first)
        page.keyboard.type("caHalf a thought")
        page.get_by_label("Tag").fill("slow")
        page.get_by_label("Verdict").select_option("fail")
        first.stop()
        with Server(server.path, "--port", first.port) as second:
            page.reload()
            expect(reader.remark).to_have_value("Half a thought")
            expect(page.locator("#note-about")).to_contain_text("On: scout → boss")
            second.stop()
        # The page holds an old key now, and gets the new one by itself.
        with Server(server.path, "--port", first.port):
            reader.remark.press("Enter")
            assert reader.saved() == [("Half a thought", "slow", "fail")]
            page.reload()
            expect(reader.remark).to_have_value("")


def test_a_refused_note_waits_while_the_next_is_typed(reader):
    page, held = reader.page, []
    page.route("**/notes", lambda route: held.append(route), times=1)
    page.keyboard.type("aFirst\naSecond")
    held[0].fulfill(status=503, body="The store is busy.")
    expect(reader.status).to_contain_text("The store is busy. The next save also sends “First”.")
    page.keyboard.press("Enter")
    assert reader.saved() == [("First", None, None), ("Second", None, None)]


def test_a_note_that_is_sent_again_after_a_reload_counts_once(reader):
    page, arrived = reader.page, []
    # The server stores the note, and its answer never comes.
    page.route("**/notes", lambda route: arrived.append(route.fetch()), times=1)
    page.keyboard.type("aOnce\n")
    while not arrived:
        page.wait_for_timeout(20)
    page.reload()
    assert reader.saved() == [("Once", None, None)]


def test_a_run_gets_a_tag_once(reader):
    reader.page.keyboard.type("11tslow\n")
    assert reader.saved() == [(None, "slow", None)]
    assert reader.server.store.note(reader.run, tag="slow").height == 1


def test_tags_keep_their_keys_when_one_is_withdrawn(reader):
    page = reader.page
    page.keyboard.type("ttypo\ntvague\n")
    expect(page.locator("[data-tag]")).to_have_text(["1 slow", "2 rude", "3 typo", "4 vague"])
    page.get_by_role("button", name="Withdraw").first.click()
    expect(page.locator("[data-tag]")).to_have_text(["1 slow", "2 rude", "4 vague"])
    page.keyboard.type("tlate\n")
    expect(page.locator("[data-tag]")).to_have_text(["1 slow", "2 rude", "3 late", "4 vague"])


def test_the_heading_marks_a_corrected_verdict(reader):
    page = reader.page
    page.get_by_label("Verdict").select_option("pass")
    page.get_by_role("button", name="Save the note").click()
    expect(page.locator("h1")).to_contain_text("The run passed corrected by a reader")
    expect(page.locator(".has-cause, #evidence")).to_have_count(0)
    page.get_by_role("button", name="Withdraw").click()
    expect(page.locator(".has-cause")).to_have_count(1)
    expect(page.locator("h1")).not_to_contain_text("corrected")


def test_a_correction_makes_next_skip_no_run_at_the_end_of_a_page(browser, server):
    with watched(browser, server.url) as page:
        page.goto(f"{server.url}/runs?outcome=fail&task=many")
        page.get_by_role("link", name="f099").click()
        page.wait_for_url("**/run?id=f099")
        page.get_by_label("Verdict").select_option("pass")
        page.get_by_role("button", name="Save the note").click()
        for run in ("f100", "f101", "f102"):
            page.keyboard.press("n")
            page.wait_for_url(f"**/run?id={run}")
