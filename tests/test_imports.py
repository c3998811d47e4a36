import ast
import subprocess
import sys

from traces import ROOT

import tracekit

# Each layer may import those before it.
ANALYSIS = [
    "errors",
    "_events",
    "_secrets",
    "_sql",
    "formats",
    "_notes",
    "_derive",
    "_store",
    "_export",
    "_ingest",
    "_database",
    "_spark",
    "_analysis",
    "_changes",
    "_rendering",
    "_report_file",
    "_replay",
    "_api",
    "_server",
]
PRODUCERS = ["errors", "_events", "supervision", "recorder", "runner"]


def imports():
    for path in (ROOT / "tracekit").rglob("*.py"):
        layer = path.relative_to(ROOT / "tracekit").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("tracekit."):
                yield layer, node.module.split(".")[1]


def test_imports_run_one_way():
    edges = {edge for edge in imports() if edge[0] not in ("_cli", "__init__", "__main__")}
    allowed = {
        (upper, lower)
        for stack in (ANALYSIS, PRODUCERS)
        for place, upper in enumerate(stack)
        for lower in stack[: place + 1]
    }
    allowed |= {("_replay", producer) for producer in PRODUCERS}
    assert len(edges) > 10
    assert edges - allowed == set()


def loaded_by(statement):
    code = f"{statement}; import sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_producers_do_not_load_duckdb_and_the_cli_loads_nothing_heavy():
    assert "duckdb" not in loaded_by(
        "import tracekit.runner, tracekit.supervision; tracekit.Recorder"
    )
    heavy = {"polars", "pyarrow", "numpy", "plotly", "jinja2", "genai_prices", "starlette"}
    assert loaded_by("from tracekit._cli import app") & heavy == set()


def test_every_public_name_exists():
    assert all(getattr(tracekit, name) for name in tracekit.__all__)
