"""Prints each figure beside its baseline from the same run, and its target, as Markdown."""

import argparse
import os
import shutil
import sys
import tempfile
import time
import traceback
from importlib import import_module
from pathlib import Path

import duckdb

from benchmarks.table import HEADING, Row
from benchmarks.workbench import Workbench

# Each group is a module with a function `rows`.
_GROUPS = {
    "ingest": "ingest",
    "small": "small",
    "relabel": "relabel",
    "commands": "commands",
    "mcp": "mcp_tools",
    "pages": "pages",
    "cores": "cores",
    "coding": "coding",
    "conversations": "conversations",
    "inspect": "inspect_log",
    "receiver": "receiver",
    "recording": "recording",
    "memory": "memory",
    "shapes": "shapes",
    "tenfold": "tenfold",
}


def _groups(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    if unknown := [name for name in names if name not in _GROUPS]:
        raise argparse.ArgumentTypeError(f"{unknown[0]!r} is none of {', '.join(_GROUPS)}")
    return names


def _program(text: str) -> Path:
    if not (found := shutil.which(text)):
        raise argparse.ArgumentTypeError(f"{text} is no program")
    # Resolving the link would leave the environment.
    return Path(found).absolute()


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--only", type=_groups, metavar="A,B", help=f"groups, out of {', '.join(_GROUPS)}")
    add("--quick", action="store_true", help="leave out the tenfold input")
    add("--tries", type=int, default=3, metavar="N", help="the median of N, or 2N+1 if short (3)")
    add("--scale", type=float, default=1, help="multiplies the sizes; 0.01 is a smoke run")
    add("--mlflow", type=_program, metavar="PYTHON", help="of an environment with mlflow")
    add("--inspect", type=_program, metavar="PYTHON", help="one with inspect-ai, pandas, pyarrow")
    add("--ccusage", type=_program, metavar="PROGRAM", help="ccusage, version 20 or later")
    add(
        "--claude", type=Path, metavar="FOLDER", help="Claude Code logs to copy, not simulated ones"
    )
    options = parser.parse_args()
    if options.tries < 1 or not options.scale > 0:
        parser.error("--tries and --scale must be above 0")
    return options


def _print_group(name: str, bench: Workbench) -> bool:
    """Gives whether the group could be measured to its end."""
    started = time.perf_counter()
    bench.scratch.mkdir()
    try:
        for row in import_module(f"benchmarks.{_GROUPS[name]}").rows(bench):
            print(row, flush=True)
    except Exception:
        traceback.print_exc()
        print(Row(f"The rest of the group `{name}`", "", verdict="**failed**"), flush=True)
        return False
    finally:
        shutil.rmtree(bench.scratch)
        print(f"[{name} took {time.perf_counter() - started:.0f} s]", file=sys.stderr)
    return True


def main() -> None:
    options = _options()
    names = [name for name in options.only or _GROUPS if not (options.quick and name == "tenfold")]
    with tempfile.TemporaryDirectory() as folder:
        shared, scratch = Path(folder), Path(folder, "group")
        baselines = options.mlflow, options.inspect, options.ccusage
        bench = Workbench(shared, scratch, options.scale, options.tries, *baselines, options.claude)
        print(f"{bench.events:,} events from {bench.sweep.name}; {os.cpu_count()} cores, ", end="")
        print(f"DuckDB {duckdb.__version__}, --tries {options.tries}")
        if options.scale != 1:
            print(f"Sizes are {options.scale:g} times those for which the targets were set.")
        print(f"\n{HEADING}", flush=True)
        failed = [name for name in names if not _print_group(name, bench)]
    if failed:
        sys.exit(f"These groups failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
