"""What is in the folder that `export` and the Spark job write. Later releases must read it.

tracekit-export.json     the manifest, written last
events/*.parquet         the log; or events.jsonl and _places.jsonl
_notes/, rejects/,       the store's other tables; or _notes.jsonl and so on. Format version 1
skipped_files/           has no skipped files, and no `run_id` in its rejects.
runs/, agents/, ...      Parquet only: one folder a view
"""

import json
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import NamedTuple, Self

from tracekit._derive import models
from tracekit._derive.digest import digest
from tracekit._sql import cause_of
from tracekit._store import format as store_format
from tracekit.errors import TracekitError

# The tables that all else is derived from, by their names in an export.
TRUTH = {"events": "_log", "_notes": "_notes", "rejects": "_rejects", "skipped_files": "_skipped"}
FILE_FORMATS = ("parquet", "jsonl")
PLACES = "_places"

# The next export deletes what a manifest lists, so it may list nothing outside its folder.
_FILE_NAME = re.compile(r"\w+(/[\w-]+\.parquet|\.jsonl)")


def per_run_tables() -> dict[str, str]:
    """The tables behind the views of single runs, by their names in an export."""
    return {model.name: model.table for model in models.stored_models()}


def across_run_views() -> list[str]:
    names = (model.name for model in models.across_run_models())
    return [name for name in names if not name.startswith("_") and name not in TRUTH]


def parquet_folders() -> dict[str, str]:
    """Each folder of a Parquet export, and the table or view that it holds."""
    return TRUTH | per_run_tables() | {name: name for name in across_run_views()}


def part_name(folder: str, number: int) -> str:
    return f"{folder}/part-{number:05}.parquet"


class Part(NamedTuple):
    """What one file holds of a table."""

    name: str
    rows: int
    size: int
    # Written as plain text, because Polars reads Parquet's JSON type as bytes.
    json_columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Manifest:
    file_format: str
    files: list[str]
    # False while files are being swapped. `files` then lists the old ones and the new.
    finished: bool = True
    rows: dict[str, int] = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)
    json_columns: dict[str, list[str]] = field(default_factory=dict)
    format_version: int = store_format.FORMAT_VERSION
    derived_from: str = field(default_factory=digest)

    @classmethod
    def of(cls, file_format: str, files: Iterable[str], parts: Iterable[Part]) -> Self:
        manifest = cls(file_format, sorted(files))
        for part in sorted(parts):
            manifest.rows[part.name] = manifest.rows.get(part.name, 0) + part.rows
            manifest.sizes[part.name] = manifest.sizes.get(part.name, 0) + part.size
            if part.json_columns:
                manifest.json_columns[part.name] = list(part.json_columns)
        return manifest

    @classmethod
    def parse(cls, text: bytes, folder: str) -> Self:
        try:
            stated = json.loads(text)
            store_format.check_version(stated["format_version"], folder)
            manifest = cls(
                stated["file_format"],
                list(stated["files"]),
                stated["finished"] is True,
                dict(stated["rows"]),
                dict(stated["sizes"]),
                {name: list(map(str, each)) for name, each in stated["json_columns"].items()},
                stated["format_version"],
                stated["derived_from"],
            )
            if manifest.file_format in FILE_FORMATS and all(
                map(_FILE_NAME.fullmatch, manifest.files)
            ):
                return manifest
        except (ValueError, KeyError, TypeError, AttributeError):
            pass
        raise damaged(folder, "its manifest is not as tracekit wrote it")

    def parts(self, name: str) -> list[str]:
        """The Parquet files in one folder."""
        return [file for file in self.files if file.startswith(f"{name}/")]

    def text(self) -> bytes:
        return json.dumps(asdict(self), indent=2).encode() + b"\n"


def damaged(folder: object, cause: object) -> TracekitError:
    return TracekitError(
        f"The export in {folder} is damaged: {cause_of(cause)}. "
        "Copy it again from its origin, or export to a new folder."
    )
