"""`tracekit serve --follow`: files that appear or grow reach the store and the open pages."""

import pytest
from browsing import expect, watched
from processes import Server, shell_on, wait_until
from traces import jsonl, rows, simple_run, write_jsonl


def runs_in(server):
    return rows(server.store, "select run_id, outcome from runs order by run_id")


@pytest.mark.slow
def test_files_that_appear_and_grow_are_stored_and_a_reject_is_told_once(tmp_path):
    # The store lies in the folder that is followed, and is no file to read.
    log, text = tmp_path / "growing.jsonl", jsonl(simple_run("r2"))
    with Server(tmp_path / "s.duckdb", "--follow", tmp_path, "--label", "sweep=one") as server:
        write_jsonl(tmp_path / "later" / "first.jsonl", simple_run("r1"))
        wait_until(lambda: runs_in(server) == [("r1", "pass")])

        first, rest = text.split("\n", 1)
        log.write_text(f"{first}\nnot JSON\n{rest[:-10]}")
        wait_until(lambda: len(runs_in(server)) == 2)
        with shell_on(server.path), log.open("a") as file:
            file.write(rest[-10:])
        wait_until(lambda: runs_in(server) == [("r1", "pass"), ("r2", "pass")])

        (tmp_path / "grades.csv").write_text("run_id,passed\nr1,false\n")
        wait_until(lambda: runs_in(server) == [("r1", "fail"), ("r2", "pass")])
        status, printed = server.stop()

    assert (status, "Traceback" in printed) == (0, False), printed
    assert printed.count("growing.jsonl:2: the line") == 1
    assert "half-written" not in printed
    assert rows(server.store, "select distinct labels ->> 'sweep' from runs") == [("one",)]


def test_an_open_page_updates_itself_until_it_is_used_and_then_asks(browser, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    with (
        Server(tmp_path / "s.duckdb", "--follow", logs) as server,
        watched(browser, server.url) as page,
    ):
        page.goto(server.url + "/runs")
        expect(page.locator("h1")).to_have_text("No runs yet")
        write_jsonl(logs / "1.jsonl", simple_run("r1"))
        listed = page.locator(".runs tbody tr")
        expect(listed).to_have_count(1)

        page.locator("[name=q]").fill("pass")
        write_jsonl(logs / "2.jsonl", simple_run("r2"))
        wait_until(lambda: len(runs_in(server)) == 2)
        page.locator("#update").click()
        expect(listed).to_have_count(2)
        expect(page.locator("[name=q]")).to_have_value("pass")

        page.goto(server.url)
        write_jsonl(logs / "3.jsonl", simple_run("r3", passed=False))
        expect(page.locator("main")).to_contain_text("3 runs")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--follow", "missing"], "Cannot follow missing"),
        (["--follow", "-"], "Cannot follow -"),
        (["--follow", ".", "--read-only"], "--read-only forbids"),
    ],
)
def test_what_cannot_be_followed_is_refused(cli, tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    result = cli("serve", "--port", 0, "--no-grpc", *flags, status=2)
    assert list(tmp_path.iterdir()) == []
    assert message in result.stderr
