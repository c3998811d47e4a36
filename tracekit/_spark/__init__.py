"""The same ingest and the same SQL, shard by shard on Apache Spark."""

import os
from collections.abc import Iterable

from tracekit._ingest.job import IngestResult, StrPath
from tracekit._ingest.options import IngestOptions
from tracekit._spark.inputs import find_inputs
from tracekit._spark.session import spark_session
from tracekit._spark.storage import open_folder
from tracekit.errors import TracekitError


def run_on_spark(
    paths: Iterable[StrPath],
    options: IngestOptions,
    *,
    out: StrPath,
    master: str | None,
    shards: int | None,
) -> IngestResult:
    # What can be refused at once does not wait for Java to start.
    if shards is not None and shards < 1:
        raise TracekitError(f"There cannot be {shards} shards. Give a whole number, 1 or more.")
    if not os.fspath(out):
        raise TracekitError("Name a folder to write to.")
    with spark_session(master) as session:
        # It imports PySpark, which is only now known to be there.
        from tracekit._spark.driver import run_job

        try:
            folder, uri = open_folder(session, os.fspath(out))
        except OSError as problem:
            raise TracekitError(f"Cannot write to {out}: {problem}.") from None
        inputs = find_inputs(session, paths, str(folder), options)
        return run_job(session, inputs, folder, uri, shards, options)
