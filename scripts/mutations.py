"""Shows that the tests notice broken supervision: python -m scripts.mutations

Each mutation is applied to a temporary copy of the package. The script fails unless the tests
pass on the untouched copy and at least one of them fails on each mutant.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TESTS = "tests/test_supervision.py"
PYTEST_FOUND_FAILURES = 1

GATE = "tracekit/recorder/_gate.py"
MUTATIONS = {
    "the pool is per agent": [
        (
            "tracekit/supervision/_pool.py",
            "remaining = self.remaining",
            "remaining = self._limit and self._limit - self._spent[agent]",
        )
    ],
    "a later kill overwrites the first reason": [
        (
            "tracekit/supervision/_kill_switch.py",
            "            return False\n",
            "            self.__first[None] = kill\n            return False\n",
        )
    ],
    "the kill is checked after the spend": [
        (
            GATE,
            "                self._check()\n",
            "                if not self.kill_switch.kill:\n                    self._check()\n",
        ),
        (
            GATE,
            "\n\n    def postpone(",
            "\n            self.kill_switch.check()\n\n    def postpone(",
        ),
    ],
    "depth is recorded but not enforced": [
        (
            GATE,
            '            self.stop = stop\n            payload = {"worker"',
            '            payload = {"worker"',
        ),
        (GATE, "delegator, payload)\n            raise\n", "delegator, payload)\n"),
    ],
}


def run_tests(edits):
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch)
        for folder in ("tracekit", "tests", "schemas", "queries", "docs"):
            shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("*.pyc"))
        shutil.copy(ROOT / "pyproject.toml", copy)
        for path, old, new in edits:
            source = (copy / path).read_text()
            if source.count(old) != 1:
                sys.exit(f"{path} no longer holds {old!r} exactly once. Update this mutation.")
            (copy / path).write_text(source.replace(old, new))
        return subprocess.run(
            [sys.executable, "-m", "pytest", "-x", "-q", "--tb=short", TESTS],
            cwd=copy,
            env=os.environ | {"PYTHONPATH": scratch},
            capture_output=True,
            text=True,
            timeout=300,
        )


def main():
    untouched = run_tests([])
    if untouched.returncode:
        sys.exit(f"The tests fail with no mutation:\n{untouched.stdout}{untouched.stderr}")
    print("no mutation: the tests pass")
    survivors = 0
    for name, edits in MUTATIONS.items():
        mutant = run_tests(edits)
        failed = re.search(r"^FAILED (\S+)", mutant.stdout, re.MULTILINE)
        if mutant.returncode == PYTEST_FOUND_FAILURES and failed:
            print(f"{name}: caught by {failed[1]}")
        else:
            print(f"{name}: NOT CAUGHT\n{mutant.stdout}")
            survivors += 1
    return 1 if survivors else 0


if __name__ == "__main__":
    sys.exit(main())
