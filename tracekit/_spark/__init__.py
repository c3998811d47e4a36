"""The same ingest and the same SQL, shard by shard on Apache Spark."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from tracekit._ingest.job import IngestResult, StrPath
from tracekit._notes.grades import label_body
from tracekit._spark.inputs import find_inputs
from tracekit._spark.session import spark_session
from tracekit._spark.storage import open_folder
from tracekit.errors import TracekitError
from tracekit.formats._internal import registry


def run_on_spark(
    paths: Iterable[StrPath],
    *,
    out: StrPath,
    master: str | None,
    shards: int | None,
    labels: Mapping[str, Any] | None,
    grades: Iterable[StrPath],
    tasks: Iterable[StrPath],
    prices: Iterable[StrPath],
    input_format: str | None,
    scorer: str | None = None,
) -> IngestResult:
    # What can be refused at once does not wait for Java to start.
    if shards is not None and shards < 1:
        raise TracekitError(f"There cannot be {shards} shards. Give a whole number, 1 or more.")
    if not os.fspath(out):
        raise TracekitError("Name a folder to write to.")
    if input_format:
        registry.find_format(input_format)
    label = label_body(labels or {})
    with spark_session(master) as session:
        # It imports PySpark, which is only now known to be there.
        from tracekit._spark.driver import run_job

        try:
            folder, uri = open_folder(session, os.fspath(out))
        except OSError as problem:
            raise TracekitError(f"Cannot write to {out}: {problem}.") from None
        inputs = find_inputs(session, paths, str(folder), grades, tasks, prices)
        return run_job(session, inputs, folder, uri, shards, input_format, scorer, label)
