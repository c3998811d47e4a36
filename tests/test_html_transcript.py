"""Reading and comparing runs in a browser, in the file and on the server alike."""

import re
from urllib.parse import urlencode

import pytest
from browsing import in_both, relay, report_of, texts
from conversations import calls_run, shop_messages, shop_run
from playwright.sync_api import expect
from processes import shell_on
from traces import Trace, rows, simple_run

HEX = "3f2a9c41d07b5e68"
AWKWARD = """![logo](http://127.0.0.1:9/logo.png) [go](javascript:ran=1) <img src=x onerror=ran=1>

# Title

See __init__.py, 2*3*4, C:\\*.txt and &lt;.

3. third
7. seventh

| a | b |
|--:|---|
| 1 | 2 |"""
RAGGED = "| a |\n|---|\n| kept | surplus |"


def overdrawn():
    trace = Trace("overdrawn", task="other", limits={"pool_tokens": 10})
    agent = trace.agent("spender")
    trace.tool(agent, "first")
    trace.add("budget_settle", trace.add("budget_reserve", agent, tokens=5), tokens=50)
    trace.add("error", agent, error_type="Oops", message="it broke")
    trace.grade(False)
    return trace


def endless(turns):
    trace = Trace("endless", task="long")
    agent = trace.agent("talker")
    for turn in range(turns):
        trace.llm(agent, text=f"Reply {turn}.")
    trace.finish(agent, None)
    return trace


@pytest.fixture(scope="module")
def report(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reading")
    (folder / "grades.csv").write_text("run_id,colour\noverdrawn,teal\n")
    awkward = shop_messages(last=RAGGED)
    awkward[5]["content"] = AWKWARD
    traces = [
        shop_run(HEX, False, task="shop"),
        shop_run("3f2a0000aaaabbbb", True, shop_messages("A-2"), task="shop"),
        shop_run("awkward", True, awkward, task="odd"),
        *(relay(name, name != "lost", task="ship") for name in ("lost", "kept", "kept-too")),
        calls_run("huge", ("dump", {}, "start " + "x" * 300_000 + " end")),
        overdrawn(),
        endless(5200),
        *(simple_run(f"task-{number}", task=str(number)) for number in range(20)),
    ]
    sources = [*traces, folder / "grades.csv"]
    with report_of(browser, folder, sources) as report:
        yield report


@in_both
@pytest.mark.parametrize("width", [390, 1280])
def test_a_run_reads_from_first_word_to_last(report, face, width):
    with report.visit(face, f"/run?id={HEX[:8]}", width=width) as page:
        assert texts(page, "#transcript .turn > header > b") == [
            *("System prompt", "User", "get_order", "list_stock", "clerk", "User", "Verdict")
        ]
        assert texts(page, "#turn-4 :is(.arguments, .result)") == ["id A-1", "state shipped true"]
        assert texts(page, "#turn-6 :is(strong, li, pre code)") == [
            *("shipped", "one", "two", "print('<b>')")
        ]
        expect(page.locator("#turn-7")).to_contain_text("Thanks, goodbye.")
        expect(page.locator(".is-verdict")).to_contain_text("It was rude.")
        assert "{" not in page.inner_text("#transcript")

        reasoning = page.get_by_text("The order has left.")
        expect(reasoning).to_be_hidden()
        page.get_by_text("Reasoning").click()
        expect(reasoning).to_be_visible()
        stock = page.locator("#turn-5")
        assert stock.bounding_box()["height"] < 300
        stock.get_by_text("Show all").click()
        stock.get_by_role("cell", name="S-59").click()
        assert stock.bounding_box()["height"] > 1000
        assert page.evaluate("document.documentElement.scrollWidth - innerWidth") <= 0


@in_both
def test_markdown_loads_nothing_and_loses_nothing(report, face):
    with report.visit(face, "/run?id=awkward", bypass_csp=True) as page:
        reply = page.locator("#turn-6 .words")
        assert reply.locator("img, a, h1, [style]").count() == 0
        for line in (AWKWARD.splitlines()[0], AWKWARD.splitlines()[4]):
            assert line in reply.inner_text()
        assert reply.locator("li").evaluate_all("all => all.map(each => each.value)") == [3, 7]
        assert texts(page, "#turn-6 td") == ["1", "2"]
        expect(page.locator("#turn-7")).to_contain_text("surplus")


@in_both
def test_what_is_cut_is_counted(report, face):
    with report.visit(face, "/run?id=huge") as page:
        left_out = 300_010 - (200_000 if face == "served" else 50_000)
        result = page.locator(".result")
        expect(result).to_contain_text(f"{left_out:,} characters are left out here")
        assert texts(page, ".result pre")[1].endswith("x end")


@in_both
def test_the_cause_is_in_the_conversation_and_keys_move_through_it(report, face):
    with report.visit(face, "/run?id=lost") as page:
        focused = page.locator(".turn:focus")
        page.keyboard.press("c")
        expect(focused).to_contain_text("The parcel is red.")
        expect(focused.locator(".is-cause")).to_contain_text("Cause: lost fact oversized")
        expect(focused).to_be_in_viewport()
        expect(page.locator(".sub-agent .has-cause")).to_have_count(1)
        page.keyboard.press("k")
        expect(focused.locator(".fact")).to_have_text("oversized true")
        page.keyboard.press("k")
        page.keyboard.press("k")
        page.keyboard.press("o")
        expect(page.locator(".has-cause")).to_be_hidden()
        page.keyboard.press("j")
        expect(focused).to_contain_text("route_parcel")
        focused.get_by_role("link", name="Show in the tree").click()
        expect(page.locator("#tree [aria-selected=true]")).to_contain_text("route_parcel")


@in_both
def test_an_address_names_a_message_and_the_words_to_mark(report, face):
    asked = urlencode({"id": HEX, "turn": 5, "mark": "s-58"})
    with report.visit(face, f"/run?{asked}") as page:
        expect(page.locator("#turn-5:focus mark")).to_have_text("S-58")
        expect(page.locator("#turn-5 mark")).to_be_in_viewport()
    with report.visit(face, f"/run?id={HEX}&turn=3") as page:
        expect(page.locator(".turn:focus")).to_contain_text("get_order")
    with report.visit(face, f"/run?id={HEX}&turn=99") as page:
        expect(page.locator("#transcript .notice")).to_contain_text("No turn")


@in_both
def test_a_very_long_run_comes_in_parts(report, face):
    with report.visit(face, "/run?id=endless&turn=5101") as page:
        expect(page.locator(".turn:focus")).to_contain_text("Reply 5099.")
        expect(page.locator(".turn:focus")).to_be_in_viewport()
        expect(page.locator(".pager").first).to_contain_text("Turns 5,001 to 5,202 of 5,202")
        page.goto(report.link(face, "/run?id=endless&turn=4001"))
        expect(page.locator("#turn-4001")).to_be_in_viewport()


@in_both
def test_a_comparison_opens_at_the_dropped_fact_and_offers_other_runs(report, face):
    with report.visit(face, "/run?id=lost", width=390) as page:
        page.keyboard.press("d")
        first = page.locator(".pair:focus")
        expect(first.locator(".words")).to_have_text(
            ["The parcel is red.", "The parcel is oversized."]
        )
        expect(first.locator(".fact")).to_be_in_viewport()
        page.keyboard.press("j")
        expect(first.locator("mark")).to_have_text(["ship", "hold"])
        assert page.evaluate("document.documentElement.scrollWidth - innerWidth") <= 0
        page.get_by_text("Choose another").click()
        page.locator(".menu").get_by_role("link", name="kept-too").click()
        expect(page.locator(".sides > div > a")).to_have_text(["lost", "kept-too"])


def test_the_server_compares_any_two_runs(report):
    with report.visit("served", "/run?id=lost") as page:
        page.get_by_text("Compare with…").click()
        page.get_by_label("Any other run").fill(HEX[:8])
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("The runs differ in 4 of 4 tool calls")


@in_both
def test_the_tree_has_rows_for_what_is_no_call(report, face):
    with report.visit(face, "/run?id=overdrawn") as page:
        page.locator("#findings").get_by_role("link", name="Show in the tree").click()
        expect(page.locator("#tree [aria-selected=true]")).to_contain_text("budget_settle")
        expect(page.locator("#payload")).to_contain_text('"tokens": 50')
        for row, payload in (
            ("start of the run", "pool_tokens"),
            ("it broke", "Oops"),
            ("gradefail", '"passed": false'),
            ("from grades.csv", "teal"),
        ):
            page.get_by_role("treeitem").filter(has_text=row).click()
            expect(page.locator("#payload")).to_contain_text(payload)


def test_a_locked_store_leaves_no_stale_payload(report):
    with report.visit("served", "/run?id=lost&event=e8", status=503) as page:
        pane = page.locator("#payload")
        expect(pane).to_contain_text("get_parcel")
        with shell_on(report.server.path):
            page.get_by_role("treeitem").filter(has_text="route_parcel").click()
            assert "get_parcel" not in pane.inner_text()
            expect(pane).to_contain_text("The store is busy")
        pane.get_by_role("button", name="Try again").click()
        expect(pane).to_contain_text("route_parcel")


@in_both
def test_back_returns_to_the_folds_the_scroll_position_and_the_focus(report, face):
    with report.visit(face, f"/run?id={HEX}") as page:
        page.locator("#turn-5").get_by_text("Show all").click()
        page.locator("#turn-7").click()
        page.locator("#turn-7").get_by_role("link", name="Show in the tree").hover()
        top = page.evaluate("scrollY")
        page.keyboard.press("v")
        page.locator("#tree").wait_for()
        page.go_back()
        expect(page.locator("#turn-7")).to_be_focused()
        expect(page.locator("#turn-5 details")).to_have_attribute("open", "")
        assert page.evaluate("scrollY") == top > 1000

        page.goto(report.link(face, "/"))
        page.locator("details.more > summary", has_text="more tasks").click()
        link = page.locator("details.more[open] a").last
        link.scroll_into_view_if_needed()
        top = page.evaluate("scrollY")
        link.click()
        page.locator(".runs").wait_for()
        page.go_back()
        expect(link).to_be_focused()
        assert page.evaluate("scrollY") == top > 0


@in_both
def test_next_and_the_breadcrumb_follow_the_list_that_was_left(report, face):
    with report.visit(face, "/runs?task=ship&sort=-run_id") as page:
        page.get_by_role("link", name="lost").click()
        expect(page.locator("#previous-run")).not_to_have_attribute("href")
        for key, run_id in (("n", "kept-too"), ("n", "kept"), ("p", "kept-too")):
            page.locator("#transcript").wait_for()
            page.wait_for_load_state()
            page.keyboard.press(key)
            expect(page.locator(".eyebrow code")).to_have_text(run_id)
        page.wait_for_load_state()
        page.locator(".eyebrow").get_by_role("link", name="Runs").click()
        expect(page.locator(".runs .id a")).to_have_text(["lost", "kept-too", "kept"])


@in_both
def test_the_theme_is_remembered(report, face):
    with report.visit(face, "/runs") as page:
        page.get_by_role("button", name="Switch between light and dark").click()
        page.reload()
        expect(page.locator("html")).to_have_attribute("data-theme", "dark")
        page.evaluate("localStorage.clear()")


@in_both
def test_unknown_addresses_say_what_is_wrong(report, face):
    with report.visit(face, "/runs", status=404) as page:
        for address, in_file, served in (
            ("/nowhere", "There is no such page", "There is no such page"),
            ("/run?id=3f2a", *["Several runs have an id that starts so"] * 2),
            ("/run?id=zzz", "This run is not in the file", "There is no such run"),
            ("/compare?a=lost&b=zzz", "This comparison is not in the file", "There is no such run"),
        ):
            page.goto(report.link(face, address))
            expect(page.locator("h1")).to_have_text(in_file if face == "file" else served)


@pytest.fixture(scope="module")
def real(report, corpus, tmp_path_factory):
    folders = ("tau-bench", "harnesses/inspect/tools-errors-zstd", "otlp/langgraph")
    sources = [corpus / name for name in (*folders, "harnesses/mini-swe-agent/one-results-file")]
    chosen = "run_id in (select min(run_id) from runs group by framework)"
    with report_of(report.browser, tmp_path_factory.mktemp("real"), sources, where=chosen) as real:
        yield real


@in_both
def test_real_runs_read_whole_on_a_phone_and_by_keyboard(real, face):
    store = real.server.store
    firsts = rows(store, "select min(run_id) from runs group by framework")
    assert len(firsts) == 4
    for (run_id,) in firsts:
        with real.visit(face, f"/run?id={run_id}", width=390) as page:
            page.keyboard.press("e")
            shown = page.locator("#transcript").text_content()
            said = store.sql("select text from messages where run_id = ? and text <> ''", [run_id])
            words = set(re.findall(r"(?<![\\\w])[A-Za-z]{4,}", " ".join(said["text"])))
            assert [word for word in words if word not in shown] == []
            contents = texts(page, "#transcript :is(.arguments, .result)")
            assert [text for text in contents if text.startswith(("{", "[{"))] == []
            assert page.evaluate("document.documentElement.scrollWidth - innerWidth") <= 0
            for _ in range(page.locator("#transcript .turn").count()):
                page.keyboard.press("j")
            expect(page.locator(".is-verdict")).to_be_focused()
