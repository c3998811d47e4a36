"""The manual says what the product does."""

import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from new_stores import empty_file
from traces import SAMPLES, Trace, rows, write_jsonl

import tracekit
from scripts import view_reference
from tracekit._cli import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
HINT = "run python -m scripts.view_reference"


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", read(page), re.DOTALL | re.MULTILINE)


def saved(page, language, path, block=0):
    path.write_text(blocks(page, language)[block], encoding="utf-8")
    return path


@pytest.mark.slow
def test_the_view_reference_is_in_step_with_the_sql():
    assert read("schemas/derived.json") == view_reference.schema(), (
        "run python -m scripts.view_reference"
    )
    assert [row for row in view_reference.columns() if not all(row)] == []
    assert read("docs/views.md") == view_reference.page(), HINT


def test_each_of_the_ten_queries_finds_something(samples):
    queries = blocks("docs/queries.md", "sql")
    assert len(queries) == 10
    assert [query for query in queries if samples.sql(query).is_empty()] == []


def test_every_command_and_method_is_documented():
    page = read("docs/commands.md")
    commands = {command.callback.__name__ for command in app.registered_commands}
    assert set(re.findall(r"^\| `tracekit (\w+)", page, re.MULTILINE)) == commands
    documented = re.findall(r"`store\.(\w+)\((.*?)\)`", page)
    assert {name: re.findall(r"\w+", parameters) for name, parameters in documented} == {
        name: list(inspect.signature(method).parameters)[1:]
        for name, method in inspect.getmembers(tracekit.Store, inspect.isfunction)
        if not name.startswith("_")
    }


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", read("README.md")))
    assert linked == {page.name for page in PAGES[1:]}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", read(page)):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


@pytest.mark.slow
def test_the_python_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SAMPLES, "sample_traces")
    exec(blocks("docs/commands.md", "python")[0], {})
    assert "supervisor_worker" in capsys.readouterr().out


def test_the_example_traces_pass(load, tmp_path):
    store = load(
        saved("docs/events.md", "json", tmp_path / "events.jsonl"),
        saved("docs/transcripts.md", "json", tmp_path / "chat.jsonl"),
    )
    query = "select task, outcome, tokens from runs order by task"
    assert rows(store, query) == [("7", "pass", 11), ("greet", "pass", None)]


def test_the_example_spec_grades_and_prices_apply(load, tmp_path):
    trace = Trace("r1", "Refund order 62.", task=None)
    agent = trace.agent("clerk")
    call = trace.add("llm_call", agent, model="house-7b")
    trace.add("llm_response", call, usage={"input": 10**6, "output": 10**6})
    trace.tool(agent, "refund_order", {"order": 62.0, "note": "Damaged box"}, "ok")
    trace.finish(agent, "It is refunded.")
    store = load(
        write_jsonl(tmp_path / "trial_02.jsonl", trace),
        tasks=saved("docs/verdicts.md", "toml", tmp_path / "spec.toml"),
        prices=saved("docs/spending.md", "toml", tmp_path / "prices.toml"),
    )
    assert rows(store, "select task, outcome, cost_usd from runs") == [("refund", "pass", 0.5)]
    store.ingest(grades=saved("docs/verdicts.md", "csv", tmp_path / "regraded.csv"))
    assert rows(store, "select outcome, labels ->> 'prompt' from runs") == [("fail", "v2")]


@pytest.mark.slow
def test_adding_a_detector_is_adding_a_file(tmp_path):
    trace = Trace("r1")
    trace.tool(trace.agent("clerk"), "reindex", {}, "ok")
    events = list(trace)
    events[-1]["timestamp"] = "2030-01-01T00:00:00Z"
    empty_file(tmp_path / "s.duckdb").ingest(write_jsonl(tmp_path / "t.jsonl", events))
    for folder in ("tracekit", "queries", "schemas"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    saved(
        "docs/own-detectors.md",
        "sql",
        tmp_path / "queries/findings/detectors/slow_tool.sql",
        block=1,
    )
    query = "select kind, agent, subject from findings"
    output = subprocess.check_output(
        [sys.executable, "-m", "tracekit", "sql", query, "--format", "csv", "--db", "s.duckdb"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        text=True,
    )
    assert output.splitlines()[1:] == ["slow_tool,clerk,reindex"]
