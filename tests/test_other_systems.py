"""What Windows and slim images do differently, imitated here."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
from shared_store import ingested
from traces import rows, simple_run

import tracekit
from tracekit._store import file as opening
from tracekit._store import lock


def command(path, *arguments, **options):
    line = [sys.executable, "-m", "tracekit", *map(str, arguments), "--db", path]
    return subprocess.run(line, capture_output=True, text=True, **options)


def test_timestamps_need_no_time_zone_data_from_the_system(store_file):
    query = "select min(started_at) from runs"
    done = command(
        store_file, "sql", query, "--format", "csv", env=os.environ | {"PYTHONTZPATH": ""}
    )
    assert "2026-01-01" in done.stdout, done.stderr


@ingested(simple_run("a"), simple_run("b"))
@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="needs Linux's list of open files")
@pytest.mark.usefixtures("cli")  # With it, the store is a file.
def test_forget_where_an_open_file_cannot_be_replaced(store, monkeypatch):
    replace, refused = os.replace, []

    def replace_as_windows_does(source, target):
        held = {os.path.realpath(each) for each in Path("/proc/self/fd").iterdir()}
        if held & {str(source), str(target)}:
            refused.append(target)
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_as_windows_does)
    assert store.forget("a") == ["a"]
    assert refused
    assert rows(store, "select run_id from runs") == [("b",)]


def test_a_lock_is_known_on_a_windows_in_another_language(store_file, monkeypatch):
    class Locked:
        def __init__(self, connection):
            self.connection = connection

        def __enter__(self):
            return self

        def __exit__(self, *exception):
            self.connection.close()

        def execute(self, sql):
            if sql.startswith("attach"):
                raise duckdb.IOException(
                    'IO Error: Cannot open file "s.duckdb": Der Prozess kann nicht auf die Datei '
                    "zugreifen.\n\nFile is already open in \nC:\\Tools\\duckdb.exe (PID 4321)"
                )

    monkeypatch.setattr(lock, "connect", lambda: Locked(duckdb.connect()))
    with (
        pytest.raises(tracekit.StoreBusyError, match="process 4321"),
        opening.StoreFile(store_file, 0.1).read(),
    ):
        pass


@pytest.mark.parametrize("file_format", ["parquet", "jsonl"])
def test_an_export_that_cannot_be_written_says_so_in_words(store_file, tmp_path, file_format):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (900, 900))

    done = command(
        store_file, "export", tmp_path / "out", "--format", file_format, preexec_fn=small_disk
    )
    assert done.returncode == 2
    assert "Cannot write the export" in done.stderr
    assert "File too large" in done.stderr
    assert "{" not in done.stderr
