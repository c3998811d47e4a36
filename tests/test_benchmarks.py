"""The benchmarks run and print their rows. No time is checked."""

import subprocess
import sys

import pytest
from traces import ROOT


@pytest.mark.slow
def test_a_group_prints_its_rows_beside_their_targets():
    options = ("--only", "conversations", "--scale", "0.001", "--tries", "1")
    command = [sys.executable, "-m", "benchmarks", *options]
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    assert "simulated Claude Code logs" in ended.stdout
    assert "at most 3x" in ended.stdout
