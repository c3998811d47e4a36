"""Writing notes on the served pages, and who may not."""

import base64
import json
import re

import pytest
from browsing import relay, report_of, texts, watched
from conversations import shop_run
from playwright.sync_api import expect
from processes import Server
from traces import rows

NOTES = "select run_id, tag, text, event_id, verdict from notes order by run_id, seq"


@pytest.fixture(scope="module")
def report(browser, tmp_path_factory):
    traces = [relay(f"run-{number}", number == 4, trial=number) for number in range(5)]
    traces.append(shop_run("shop", True, task="shop"))
    with report_of(browser, tmp_path_factory.mktemp("n"), traces) as report:
        yield report


def press(page, *keys):
    page.wait_for_load_state()
    for key in keys:
        page.keyboard.press(key)


def test_going_through_failures_by_keyboard(report, tmp_path):
    with report.visit("served", "/run?id=run-0") as page:
        press(page, "t", *"pun", "Enter")
        expect(page.locator("#notes .note .tag")).to_have_text("pun")
        press(page, "n")
        expect(page.locator(".eyebrow code")).to_have_text("run-1")
        # The second key does not wait for the first one's note.
        press(page, "1", "n")
        expect(page.locator(".eyebrow code")).to_have_text("run-2")
        press(page, "c", "a", *"<b>", "Enter")
        expect(page.locator(".has-cause .is-note")).to_have_text("Note <b>")
        page.get_by_label("Verdict").select_option("pass")
        page.get_by_role("button", name="Save the note").click()
        expect(page.locator("h1")).to_contain_text("The run passed")
        written = rows(report.server.store, NOTES)
        assert [note[:3] for note in written] == [
            *(("run-0", "pun", None), ("run-1", "pun", None)),
            *(("run-2", None, "<b>"), ("run-2", None, None)),
        ]
        assert [(note[3] is not None, note[4]) for note in written[2:]] == [
            *((True, None), (False, "pass"))
        ]
        page.get_by_role("button", name="Withdraw").last.click()
        expect(page.locator("h1")).to_contain_text("Lost fact")

    file = tmp_path / "noted.html"
    report.server.store.report(html=file)
    with watched(report.browser, file.as_uri()) as page:
        page.goto(f"{file.as_uri()}#/run?id=run-0")
        expect(page.locator("#notes .tag")).to_have_text("pun")
        assert texts(page, "#notes :is(form, button)") == []


def test_a_note_stays_at_its_message_though_one_event_carries_several(report):
    with report.visit("served", "/run?id=shop&turn=2") as page:
        press(page, "a", *"Vague", "Enter")
        expect(page.locator("#turn-2 .is-note")).to_have_text("Note Vague")


def test_a_note_that_is_refused_stays_in_its_form(report):
    with report.visit("served", "/run?id=run-3", status=400) as page:
        page.get_by_role("textbox", name="Note").fill("x" * 20_001)
        page.get_by_role("button", name="Save the note").click()
        expect(page.locator("#note-status")).to_contain_text("Not saved. A note's text has at most")
        expect(page.get_by_role("textbox", name="Note")).to_have_value("x" * 20_001)


def key_of(server, headers=None):
    page = server.request("GET", "/run?id=run-4", headers=headers).body.decode()
    return (re.search(r'<body[^>]* data-key="([^"]+)"', page) or [None, ""])[1]


def post(server, body=None, **headers):
    body = json.dumps({"run": "run-4", "text": "Hello."}) if body is None else body
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return server.request("POST", "/notes", body, named).status


def test_only_the_servers_own_pages_may_write(report):
    server, key = report.server, key_of(report.server)
    assert post(server) == post(server, X_Tracekit_Key="guess", Origin=server.url) == 403
    assert post(server, X_Tracekit_Key=key, Origin="http://elsewhere.test") == 403
    for body in (
        "",
        "[]",
        '{"text": "x"}',
        '{"run": "run-4", "text": 1}',
        '{"run": "", "tag": "x"}',
    ):
        assert post(server, body, X_Tracekit_Key=key) == 400
    assert server.store.note("run-4").is_empty()
    assert post(server, X_Tracekit_Key=key, Origin=server.url) == 204
    assert server.store.note("run-4")["text"].to_list() == ["Hello."]


def test_a_signed_in_browser_may_write_notes_and_reviews_and_nothing_else(report):
    signed_in = {"Authorization": f"Basic {base64.b64encode(b'me:secret').decode()}"}
    with Server(report.server.path, "--token", "secret") as server:
        key = key_of(server, signed_in)
        body = json.dumps({"run": "run-3", "tag": "seen"})
        assert post(server, body, X_Tracekit_Key=key) == 401
        assert post(server, body, **signed_in) == 403
        assert post(server, body, X_Tracekit_Key=key, **signed_in) == 204
        assert server.post({}, headers=signed_in | {"X-Tracekit-Key": key}).status == 401
        review = json.dumps({"name": "loop", "draw": "1"}).encode()
        assert server.request("POST", "/reviews", review, signed_in).status == 403
        refusal = server.request("POST", "/reviews", review, signed_in | {"X-Tracekit-Key": key})
        assert b"No question or saved detector" in refusal.body


def test_a_read_only_server_offers_no_form_and_takes_no_note(report):
    with Server(report.server.path, "--read-only") as server:
        page = server.request("GET", "/run?id=run-4").body.decode()
        assert 'id="transcript"' in page
        assert '<form id="note-form"' not in page
        assert post(server, X_Tracekit_Key=key_of(server)) == 403
