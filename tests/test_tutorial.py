"""The console examples of the tutorial and the README print what those pages show."""

import re
import shlex
import shutil

import pytest
from traces import ROOT, SAMPLES, rows

import tracekit

pytestmark = pytest.mark.slow
EXAMPLE = re.compile(r"^\$ tracekit (.*)\n((?:(?!\$ ).*\n)*)(?:\$ echo \$\?\n(\d+)\n)?", re.M)


@pytest.fixture
def follow(cli):
    """Types a page's commands in a copy of the clone, and returns the names of those commands."""
    shutil.copytree(SAMPLES, "sample_traces", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(ROOT / "sample_production", "sample_production")

    def follow(page):
        text = (ROOT / page).read_text(encoding="utf-8")
        console = "".join(re.findall(r"^```console\n(.*?)^```", text, re.S | re.M))
        assert EXAMPLE.sub("", console) == ""
        examples = EXAMPLE.findall(console)
        for command, shown, status in examples:
            result = cli(*shlex.split(command), status=int(status or 0))
            printed = "".join(f"{line.rstrip()}\n" for line in result.stdout.splitlines())
            pattern = r"(?:.*\n)*".join(map(re.escape, shown.split("…\n")))
            assert re.fullmatch(pattern, printed), f"tracekit {command} prints:\n{printed}"
        return {command.split()[0] for command, _, _ in examples}

    return follow


def test_the_tutorial_leads_from_logs_to_a_fix(follow):
    steps = {"ingest", "report", "failures", "show", "compare", "replay", "check"}
    assert follow("docs/tutorial.md") >= steps
    versions_that_lose_facts = """
        select distinct labels ->> 'version'
        from failures join runs using (run_id)
        where cause = 'lost_fact' and (labels ->> 'version') is not null
    """
    assert rows(tracekit.open(), versions_that_lose_facts) == [("v1",)]


def test_the_guide_leads_from_production_to_what_to_fix(follow):
    assert follow("docs/production.md") >= {"ingest", "health", "context", "check"}


def test_the_readme_shows_real_output(follow):
    assert "replay" in follow("README.md")
