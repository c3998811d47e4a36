import ast
import re
import subprocess
import sys
from importlib import import_module

import pytest
from traces import ROOT

import tracekit

# Each layer may import those before it.
ANALYSIS = [
    "errors",
    "_events",
    "_usage",
    "_secrets",
    "_diffs",
    "_processes",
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
    "_notebook",
    "_replay",
    "_asking",
    "_api",
    "_server",
]
PRODUCERS = ["errors", "_events", "_usage", "supervision", "recorder", "runner"]
# Formats whose files hold those of another, and whose readers therefore use the other's.
EMBEDDED = {"harbor": ["atif", "swe"], "mlflow": ["otlp"], "openhands": ["swe"], "results": ["swe"]}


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
    allowed |= {(upper, producer) for upper in ("_replay", "_asking") for producer in PRODUCERS}
    assert len(edges) > 10
    assert edges - allowed == set()


def modules_imported(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield from ((path, f"{node.module}.{each.name}") for each in node.names)
            elif isinstance(node, ast.Import):
                yield from ((path, each.name) for each in node.names)


def is_public(name):
    module, _, member = name.rpartition(".")
    if "._" in name or not name.startswith(("tracekit.formats", "tracekit.errors")):
        return False
    return module == "tracekit.errors" or member in import_module(module).__all__


def test_our_readers_import_only_what_a_plug_in_gets():
    readers, checked = ROOT / "tracekit/formats/_readers", 0
    for path, name in modules_imported(readers):
        reader = path.relative_to(readers).parts[0].removesuffix(".py")
        if name.startswith("tracekit") and reader not in ("dispatch", "registry"):
            siblings = [reader, *EMBEDDED.get(reader, ())]
            own = tuple(f"tracekit.formats._readers.{each}." for each in siblings)
            assert name.startswith(own) or is_public(name), f"{path} imports {name}"
            checked += 1
    assert checked > 100


def test_other_packages_reach_the_private_parts_of_formats_through_one_module():
    private = {
        name.split(".")[2]
        for path, name in modules_imported("tracekit")
        if name.startswith("tracekit.formats._") and ROOT / "tracekit/formats" not in path.parents
    }
    assert private == {"_internal"}


def test_the_manual_names_all_that_a_plug_in_gets():
    manual = (ROOT / "docs/formats.md").read_text(encoding="utf-8")
    code = " ".join(re.findall(r"`[^`]+`", manual.replace("```", "`")))
    modules = [f"tracekit.formats.{path.stem}" for path in ROOT.glob("tracekit/formats/[a-z]*.py")]
    names = {
        name for each in ["tracekit.formats", *modules] for name in import_module(each).__all__
    }
    assert names - set(re.findall(r"\w+", code)) == set()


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


WITHOUT_NUMPY = """
import sys
sys.modules["numpy"] = sys.modules["pandas"] = None
import tracekit
store = tracekit.open(":memory:")
store.ingest(sys.argv[1])
store.export("export")
copy = tracekit.open(":memory:")
copy.ingest("export")
print(copy.compare("single_agent", "peer_to_peer")["p_value"][-1] < 1, len(copy.failures()) > 0)
"""


@pytest.mark.slow
def test_the_arrow_and_polars_paths_need_no_numpy(tmp_path):
    command = [sys.executable, "-c", WITHOUT_NUMPY, ROOT / "sample_traces"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "True True\n"


def test_renderers_hold_no_connection():
    reading = {"Connection", "Relation", "Database", "Runs", "queries", "select", "duckdb"}
    files = list((ROOT / "tracekit" / "_rendering").rglob("*.py"))
    assert len(files) > 10
    for path in files:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert reading.isdisjoint(each.name for each in node.names), path
            elif isinstance(node, ast.arg):
                assert node.arg != "connection", path


def test_the_analysis_neither_writes_nor_prints():
    for path in (ROOT / "tracekit" / "_analysis").rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        assert not re.search(r"\bprint\(|\.write\(|\bwarnings\b\.|add_notes", source), path
