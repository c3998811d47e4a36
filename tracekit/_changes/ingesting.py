"""An ingest of what Python code hands over, which may be paths, records, mappings or frames."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from tracekit._database import Database
from tracekit._ingest import in_memory
from tracekit._ingest.job import IngestResult, ingest
from tracekit._ingest.options import IngestOptions
from tracekit._sql import scalar
from tracekit.errors import wrong_type


def ingest_given(
    database: Database, sources: Iterable[Any], labels: Any, grades: Any, options: IngestOptions
) -> IngestResult:
    traces = [source for each in sources for source in in_memory.traces_of(each)]
    graded = in_memory.grades_of(grades)
    if in_memory.is_frame(labels) or isinstance(labels, list):
        graded, labels = [*in_memory.grades_of(labels, "labels"), *graded], None
    if not isinstance(labels, Mapping | None):
        raise wrong_type("labels", "a mapping or a data frame", labels)
    files = [each for each in graded if not isinstance(each, in_memory.InMemory)]
    rows = [each for each in graded if isinstance(each, in_memory.InMemory)]
    options = replace(options, grades=files, graded_rows=rows)
    if not (labels and all(isinstance(each, Mapping) for each in labels.values())):
        return ingest(database, traces, replace(options, labels=labels))

    # A label's own value may be a mapping too. Only the stored runs' ids tell the two apart.
    result = ingest(database, traces, options) if traces else None
    with database.read() as connection:
        query = "select exists (from runs where run_id in ?)"
        is_by_run = scalar(connection, query, [list(map(str, labels))])
    if is_by_run:
        last = ingest(database, [], replace(options, graded_rows=[*rows, in_memory.by_run(labels)]))
    else:
        last = ingest(database, traces, replace(options, labels=labels))
    return result or last
