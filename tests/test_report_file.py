"""The report's file: whole or not at all, and bounded in size."""

import base64
import random
import re

import pytest
from conversations import calls_run
from processes import disk_of, finish, start

import tracekit


def test_a_failed_write_leaves_the_earlier_report(store_file, tmp_path):
    report = tmp_path / "out" / "report.html"
    report.parent.mkdir()
    report.write_text("earlier")
    report.chmod(0o640)
    command = ("report", "--html", report, "--db", store_file)
    status, printed = finish(start(*command, prelude=disk_of(100_000)))
    assert status == 2
    assert "File too large. The earlier report is unchanged." in printed
    assert [(path.name, path.read_text()) for path in report.parent.iterdir()] == [
        ("report.html", "earlier")
    ]
    tracekit.open(store_file).report(html=report)
    assert report.read_text(encoding="utf-8").endswith("</html>")
    assert report.stat().st_mode & 0o777 == 0o640


@pytest.mark.slow
def test_the_file_stays_under_15_mb_and_counts_what_it_leaves_out(load, tmp_path):
    noise = random.Random(1).randbytes

    def calls():
        return [("read", {}, base64.b64encode(noise(36_000)).decode()) for _ in range(20)]

    store = load(*(calls_run(f"r{number}", *calls()) for number in range(14)))
    store.report(html=tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    held = len(re.findall(r'data-link="#/run\?id=r\d+"', text))
    assert 12e6 < len(text.encode()) < 15e6
    assert f"leaves out the pages of {14 - held} runs" in text
    assert re.search(r"leaves out the tree.s raw payloads of \d+ run", text)
