"""What the user says about an ingest, as one value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tracekit._ingest.discovery import StrPath
from tracekit._ingest.in_memory import InMemory
from tracekit._notes.grades import label_body
from tracekit._secrets import Redactor
from tracekit.formats._internal import FileReader, registry
from tracekit.formats.fields import Record


@dataclass(kw_only=True)
class IngestOptions:
    """A bad label or an unknown format is refused here, before any store or cluster is touched."""

    labels: Mapping[str, Any] | None = None
    grades: Sequence[StrPath] = ()
    tasks: Sequence[StrPath] = ()
    prices: Sequence[StrPath] = ()
    input_format: str | None = None
    scorer: str | None = None
    # Grades and labels of single runs that are in no file.
    graded_rows: Sequence[InMemory] = ()
    redactor: Redactor | None = None
    # False where no code of the user's has run in this process: on the command line.
    in_program: bool = True
    # `labels` as the body of a note.
    label: Record = field(init=False)

    def __post_init__(self) -> None:
        self.input_format = self.reader().input_format
        self.label = label_body(self.labels or {})

    @property
    def allows_workers(self) -> bool:
        """A program may have set a plug-in up, of which another process would know nothing."""
        packages = {each.package for each in registry.known_formats()}
        return not self.in_program or packages == {registry.BUILT_IN}

    def reader(self) -> FileReader:
        return FileReader(self.input_format, self.scorer)
