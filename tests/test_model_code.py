"""What a model reads, and what makes a store derive again."""

import ast
import os
import shutil
import subprocess
import sys

import pytest
from traces import ROOT, simple_run, write_jsonl

from tracekit._derive import models
from tracekit._derive.digest import digest, python_code
from tracekit._sql import queries


@pytest.mark.parametrize(
    ("sql", "tables"),
    [
        ("select 1 from a, b, unnest(a.list), C", ["a", "b", "c"]),
        ("select 'from x', extract(day from y), 1 is distinct from z from a -- join b", ["a"]),
        ("with a as (from a), b (n) as (from a) from b where n in (from c)", ["a", "c"]),
        ("from (with a as (select 1) from a) join a on true", ["a"]),
        ("with recursive r as (from a union all from r) from r", ["a"]),
    ],
)
def test_the_tables_that_a_query_reads(sql, tables):
    assert models.tables_read(sql) == tables


def test_the_listing_of_tables_is_right_and_spares_most_parsing():
    listed = set(queries.schema("tables_read.txt").splitlines())
    parsed = set(models.tables_listing().splitlines())
    checksums = {line.split()[0] for line in parsed}
    assert {line for line in listed - parsed if line.split()[0] in checksums} == set()
    assert len(parsed - listed) <= 20, "run python -m scripts.view_reference"


def is_docstring(node):
    return isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str)


def test_the_digest_sees_all_of_the_python_but_comments_and_docstrings():
    for path in (ROOT / "tracekit/_derive").rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        lines = source.split("\n")
        for node in filter(is_docstring, ast.walk(ast.parse(source))):
            lines[node.lineno - 1 : node.end_lineno] = [""] * (node.end_lineno - node.lineno + 1)
        if path.name != "digest.py":  # Its own pattern is in triple single quotes.
            assert python_code(source) == python_code("\n".join(lines)), path
    kept = 'run(\n    """a # b""",\n    "#",\n    \'"""\',\n)\nx = f"""\n# c\n"""'
    assert python_code(f'"""Gone."""\n\n# Gone.\n{kept}  # Gone.\n') == kept


@pytest.fixture
def checkout(tmp_path):
    for folder in ("tracekit", "queries", "schemas"):
        shutil.copytree(ROOT / folder, tmp_path / folder)

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    return run


def stale_parts(checkout):
    changed = checkout("-c", "from tracekit._derive.digest import digest; print(digest())")
    pairs = zip(digest().split(":"), changed.split(":"), strict=True)
    return [place for place, (before, after) in enumerate(pairs) if before != after]


def test_no_comment_docstring_or_reader_makes_a_store_stale(checkout, tmp_path):
    for path in (tmp_path / "tracekit").rglob("*.py"):
        source = path.read_text(encoding="utf-8").replace('"""', '"""Reworded. ', 1)
        if source.startswith('"""'):
            extra = "ADDED = 1\n" * ("_readers" in path.parts)
            path.write_text(f"{source}\n# It's new.\n{extra}", encoding="utf-8")
    for path in (tmp_path / "queries").rglob("*.sql"):
        sql = path.read_text(encoding="utf-8").replace(" as\n", " as\n-- It's new.\n", 1)
        path.write_text(sql, encoding="utf-8")
    assert stale_parts(checkout) == []


@pytest.mark.parametrize(
    ("path", "old", "new", "stale"),
    [
        ("tracekit/formats/_builder/parts.py", "\nclass ", "\nclass A", [0]),
        ("tracekit/_events.py", "= 100", "= 101", [0]),
        # The findings read this model of the verdicts.
        ("queries/verdicts/_task_specs.sql", " as\n", " as\nwith unused as (select 1) ", [1]),
        ("queries/verdicts/failures.sql", "'task_failure'", "'other'", [2]),
        ("queries/structure/runs/agents.sql", "agents is '", "agents is 'Reworded. ", [3]),
    ],
)
def test_changed_code_makes_its_stage_stale(checkout, tmp_path, path, old, new, stale):
    source = (tmp_path / path).read_text(encoding="utf-8")
    (tmp_path / path).write_text(source.replace(old, new, 1), encoding="utf-8")
    assert stale_parts(checkout) == stale


@pytest.mark.slow
def test_a_built_in_detector_can_use_a_comma_join_and_be_the_cause(checkout, tmp_path):
    (tmp_path / "queries/findings/detectors/any_call.sql").write_text(
        """create or replace view _any_call as
        select call.run_id, 'any_call' as kind, call._n as n, call.event_id,
            'loop_past_limit' as ranked_as
        from _run_extents as run, _call_signatures as signature, tool_calls as call
        where call.run_id = run.run_id and signature.run_id = run.run_id;""".replace("  ", "")
    )
    write_jsonl(tmp_path / "t.jsonl", simple_run(passed=False))
    code = "import tracekit; s = tracekit.open(':memory:'); s.ingest('t.jsonl'); "
    assert checkout("-c", f"{code}print(s.sql('select cause from failures').item())") == "any_call"
