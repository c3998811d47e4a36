import html
import os
import re
import shutil
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest
from new_stores import empty_file, empty_store
from shared_store import SharedStore, options_of
from traces import SAMPLES, simple_run, write_jsonl
from typer.testing import CliRunner

import tracekit
from tracekit._cli import _HOMES, _application


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for test in items:
        if {"browser", "corpus"}.intersection(test.fixturenames):
            test.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def corpus():
    """A test that needs it is slow, with or without the marker."""
    folder = os.environ.get("TRACEKIT_CORPUS")
    if not folder:
        pytest.skip("TRACEKIT_CORPUS does not name the folder of real traces")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def from_corpus(corpus, tmp_path_factory):
    """A store of some of the corpus's files or folders: made once, and copied for each call."""

    @cache
    def made(*names):
        path = tmp_path_factory.mktemp("corpus") / "store.duckdb"
        result = empty_file(path).ingest([corpus / name for name in names])
        assert result.rejected == 0, result.messages
        return path

    return lambda *names: tracekit.open(shutil.copy(made(*names), tmp_path_factory.mktemp("copy")))


@pytest.fixture(scope="module")
def browser():
    """Chromium. A test that needs it is slow, with or without the marker."""
    from browsing import chromium

    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def _samples_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("samples") / "samples.duckdb"
    assert empty_file(path).ingest(SAMPLES).rejected == 0
    return path


@pytest.fixture
def samples(_samples_file, tmp_path):
    """The test's own copy of a store of sample_traces/. It is the default store of `cli`."""
    return tracekit.open(shutil.copy(_samples_file, tmp_path / "tracekit.duckdb"))


@pytest.fixture(scope="session")
def one_run_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("one-run")
    empty_file(folder / "s.duckdb").ingest(write_jsonl(folder / "t.jsonl", simple_run()))
    return folder / "s.duckdb"


@pytest.fixture
def store_file(one_run_file, tmp_path):
    """The path of the test's own copy of a store of `simple_run()`, for tests of the file."""
    return Path(shutil.copy(one_run_file, tmp_path))


@pytest.fixture(autouse=True)
def _no_ambient_store(monkeypatch):
    monkeypatch.delenv("TRACEKIT_DB", raising=False)


@pytest.fixture(scope="module")
def _shared_stores():
    stores = {}
    yield stores
    for shared in stores.values():
        shared.close()


@pytest.fixture
def store(request, _shared_stores, tmp_path_factory):
    """The runs that the test names with `@ingested`, and no others. See shared_store.py."""
    test, options = request.node, options_of(request.node)
    if repr(options) not in _shared_stores:
        tests = [
            each
            for each in request.session.items
            if each.path == test.path
            and "_shared_stores" in each.fixturenames
            and options_of(each) == options
        ]
        folder = tmp_path_factory.mktemp("shared")
        _shared_stores[repr(options)] = SharedStore(tests, folder, options)
    shared = _shared_stores[repr(options)]
    if "cli" in request.fixturenames:
        return shared.file_of(test, request.getfixturevalue("tmp_path") / "tracekit.duckdb")
    return shared.of(test)


@pytest.fixture
def empty():
    """A store in memory with nothing in it, for tests of the ingest itself."""
    with empty_store() as store:
        yield store


@pytest.fixture
def load(tmp_path):
    """Ingests traces (see traces.py), lists of events or paths into a new store in memory.

    That takes over half a second. Unless the ingest itself is under test, use `store`.
    """
    stores = []

    def load(*sources, **options):
        stores.append(stack.enter_context(empty_store()))
        paths = [
            source
            if isinstance(source, Path)
            else write_jsonl(tmp_path / f"trace-{len(stores)}-{number}.jsonl", source)
            for number, source in enumerate(sources)
        ]
        result = stores[-1].ingest(paths, **options)
        assert result.rejected == 0, result.messages
        return stores[-1]

    with ExitStack() as stack:
        yield load


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command in an empty working folder, 80 columns wide, and checks its exit status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")

    def cli(*arguments, status=0, stdin=None):
        # As in `main`, since building all the commands takes longer than running most.
        app = _application([name for name in arguments[:1] if name in _HOMES] or _HOMES)
        result = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return cli


@pytest.fixture
def answer(tmp_path, monkeypatch):
    """The opening words of a store's HTML report."""
    # The runs' own pages take most of the time, and have no bearing on these words.
    monkeypatch.setattr("tracekit._report_file.writing._MOST_RUNS", 0)

    def answer(store, **scope):
        store.report(html=tmp_path / "report.html", **scope)
        page = (tmp_path / "report.html").read_text(encoding="utf-8")
        markup = re.search(r'<section class="answer">(.*?)</section>', page, re.DOTALL)[1]
        return " ".join(html.unescape(re.sub("<[^>]*>", "", markup)).split())

    return answer
