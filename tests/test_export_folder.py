"""The folder of an export: what is replaced, what is left alone, and what counts as damage."""

import json
import shutil
from pathlib import Path

import pytest
from new_stores import empty_store
from traces import simple_run, write_jsonl

import tracekit
from tracekit import TracekitError

MANIFEST = "tracekit-export.json"


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    trace = write_jsonl(tmp_path_factory.mktemp("small") / "one.jsonl", simple_run())
    with empty_store() as store:
        store.ingest(trace, labels={"prompt": "v2"})
        yield store


@pytest.fixture(scope="module")
def exports(small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    for file_format in ("parquet", "jsonl"):
        small.export(folder / file_format, format=file_format)
    return folder


@pytest.fixture
def exported(exports, tmp_path):
    return lambda file_format: shutil.copytree(exports / file_format, tmp_path / file_format)


def test_an_earlier_export_is_replaced_and_other_files_stay(exported, small):
    folder = exported("parquet")
    (folder / "README.md").write_text("mine")
    (folder / "agents" / "mine.txt").write_text("mine too")

    small.export(folder, format="jsonl")

    assert {str(path.relative_to(folder)) for path in folder.rglob("*")} == {
        *(MANIFEST, "events.jsonl", "_places.jsonl", "_notes.jsonl", "rejects.jsonl"),
        "skipped_files.jsonl",
        *("README.md", "agents", "agents/mine.txt"),
    }
    assert tracekit.open(folder).runs()["run_id"].to_list() == ["r1"]


@pytest.mark.parametrize(
    ("earlier", "mine", "file_format", "words"),
    [
        (None, "thesis.txt", "parquet", "holds thesis.txt, and is not an earlier export"),
        (None, "runs/part-00000.parquet", "parquet", "holds runs"),
        ("parquet", "runs/mine.parquet", "parquet", "runs/mine.parquet .* is in the way"),
        ("parquet", "events.jsonl", "jsonl", "events.jsonl .* is in the way"),
        ("jsonl", "runs", "parquet", "runs .* is in the way"),
        (None, MANIFEST, "parquet", "manifest is not as tracekit wrote it"),
    ],
)
def test_other_files_are_never_touched(
    exported, small, tmp_path, earlier, mine, file_format, words
):
    folder = exported(earlier) if earlier else tmp_path / "out"
    write_jsonl(folder / mine, ["mine"])
    before = files_in(folder)

    with pytest.raises(TracekitError, match=words):
        small.export(folder, format=file_format)

    assert files_in(folder) == before


def test_a_manifest_cannot_have_files_outside_its_folder_deleted(exported, small, tmp_path):
    folder, outside = exported("jsonl"), write_jsonl(tmp_path / "mine.jsonl", ["mine"])
    manifest = json.loads((folder / MANIFEST).read_text())
    (folder / MANIFEST).write_text(json.dumps(manifest | {"files": ["../mine.jsonl"]}))

    with pytest.raises(TracekitError, match="damaged"):
        small.export(folder)

    assert outside.exists()


@pytest.mark.slow
@pytest.mark.parametrize("earlier", [False, True])
def test_an_interrupted_export_never_passes_for_a_whole_one(exported, small, tmp_path, earlier):
    """The disk fails at each rename in turn."""
    folder = exported("parquet") if earlier else tmp_path / "out"
    before, replace = files_in(folder), Path.replace
    for allowed in range(6):
        renames = iter(range(allowed))

        def failing(path, target, renames=renames):
            if next(renames, None) is None:
                raise OSError(28, "No space left on device")
            return replace(path, target)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Path, "replace", failing)
            with pytest.raises(TracekitError, match="No space left"):
                small.export(folder, format="jsonl")

        if allowed == 0:
            assert files_in(folder) == before
            continue
        with pytest.raises(TracekitError, match="not finished"):
            tracekit.open(folder).runs()
        with pytest.raises(TracekitError, match="not finished"):
            small.ingest(folder)

    write_jsonl(folder / ".tracekit-draft-of-a-killed-process" / "events", ["half"])
    small.export(folder, format="jsonl")
    assert len(list(folder.rglob("*"))) == 6
    assert tracekit.open(folder).runs().height == 1


def lines_of(change):
    return lambda data: b"".join(change(data.splitlines(keepends=True)))


@pytest.mark.parametrize(
    ("file_format", "name", "damage", "words"),
    [
        ("parquet", "events/part-00000.parquet", None, "is missing"),
        ("parquet", "runs/part-00000.parquet", lambda data: data[:-9], "not of the size"),
        ("parquet", "events/part-00000.parquet", lambda data: bytes(len(data)), "damaged"),
        ("parquet", MANIFEST, lambda data: data[:50], "manifest"),
        ("parquet", MANIFEST, lambda data: b'{"format_version": 999}', "Upgrade tracekit"),
        ("jsonl", "events.jsonl", lines_of(lambda lines: lines[:-1]), "has 7 lines, and 8"),
        ("jsonl", "events.jsonl", lines_of(reversed), "no longer in the order"),
        ("jsonl", "_notes.jsonl", lambda data: data[:-9], "damaged"),
    ],
)
def test_a_damaged_export_is_refused(exported, tmp_path, file_format, name, damage, words):
    file = (folder := exported(file_format)) / name
    if damage:
        file.write_bytes(damage(file.read_bytes()))
    else:
        file.unlink()

    with pytest.raises(TracekitError, match=words):
        tracekit.open(folder).runs()
    with empty_store() as store, pytest.raises(TracekitError, match=words):
        store.ingest(folder)


@pytest.mark.slow
def test_the_command(cli, tmp_path):
    assert "There is no store" in cli("export", "out", status=2).stderr
    assert not (tmp_path / "out").exists()
    cli("ingest", write_jsonl(tmp_path / "one.jsonl", simple_run()))

    assert cli("export", "a/b").stdout == "Exported 8 events to a/b.\n"
    assert cli("report", "--db", "a/b").stdout == cli("report").stdout
    cli("export", "lines", "--format", "JSONL")
    assert cli("ingest", "lines").stdout.startswith("0 new events, 8 already there")
    assert "is a file" in cli("export", "one.jsonl", status=2).stderr
    assert "Cannot write" in cli("export", "one.jsonl/below", status=2).stderr
    assert "on this machine" in cli("export", "s3://bucket/out", status=2).stderr
    assert "can only be read" in cli("ingest", "one.jsonl", "--db", "a/b", status=2).stderr


def test_an_unknown_format_is_refused(small, tmp_path):
    with pytest.raises(TracekitError, match="Use parquet or jsonl"):
        small.export(tmp_path / "out", format="csv")
