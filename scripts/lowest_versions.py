"""Prints, as constraints for pip, the lowest version of each dependency that tracekit allows."""

import tomllib
from pathlib import Path

PROJECT = Path(__file__).parent.parent / "pyproject.toml"


def constraints():
    needed = tomllib.loads(PROJECT.read_text(encoding="utf-8"))["project"]["dependencies"]
    if unbounded := [each for each in needed if ">=" not in each.partition(";")[0]]:
        raise SystemExit(f"Give {unbounded[0]} a lowest version in pyproject.toml.")
    return [each.replace(">=", "==", 1) for each in needed]


if __name__ == "__main__":
    print(*constraints(), sep="\n")
