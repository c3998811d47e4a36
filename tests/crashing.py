"""Stops a process at a seeded point, and checks the store that it leaves."""

import os
import random
import signal
import time
from contextlib import suppress
from types import SimpleNamespace

import duckdb
from traces import snapshot

import tracekit

# Many crashes leave the same contents, and deriving those again is most of a test's time.
_seen_to_be_sound = []


def strike(process, folder, seed, duration, signal_number=signal.SIGKILL):
    """Signals the process within `duration` seconds, unless it has ended by then.

    Writing takes little of the time and holds most of the risk, so odd seeds then wait until a
    file in `folder` changes.
    """
    chance = random.Random(seed)
    time.sleep(chance.uniform(0, duration))
    if seed % 2:
        before = _state(folder)
        while process.poll() is None and _state(folder) == before:
            time.sleep(0.0005)
        time.sleep(chance.choice([0, 0.001, 0.003, 0.01, 0.03]))
    process.send_signal(signal_number)


def _state(folder):
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        return {entry.name: entry.stat().st_mtime_ns for entry in entries if entry.is_file()}
    return None


def contents(path):
    """Every public view, as the stock client reads it."""
    with duckdb.connect(path, read_only=True, config={"threads": 1}) as connection:
        return snapshot(SimpleNamespace(sql=lambda query: connection.sql(query).pl()))


def assert_sound(path):
    """The store opens, and what it has derived is what its log gives. Returns its contents."""
    store = tracekit.open(path)
    store.sql("from runs")
    found = contents(path)
    if found not in _seen_to_be_sound:
        store.rebuild()
        assert found == contents(path)
        _seen_to_be_sound.append(found)
    return found
