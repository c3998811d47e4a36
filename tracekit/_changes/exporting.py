"""An export of the selected runs, in any format."""

import os
from typing import NamedTuple

from tracekit._analysis.selection import Selection, select
from tracekit._changes.data_sets import DATA_SETS, write_data_set
from tracekit._export.layout import FILE_FORMATS
from tracekit._export.writing import export, local_folder
from tracekit._ingest.sharing import Shared, shared
from tracekit._secrets import Redactor
from tracekit._store.file import StoreFile
from tracekit.errors import TracekitError


class Exported(NamedTuple):
    size: int
    unit: str
    left_out: list[str]
    sharing: Shared


def export_runs(
    database: StoreFile,
    path: str | os.PathLike[str],
    file_format: str,
    selection: Selection,
    redactor: Redactor | None,
) -> Exported:
    if file_format not in (known := [*FILE_FORMATS, *DATA_SETS]):
        raise TracekitError(f"There is no export format {file_format!r}. Use {' or '.join(known)}.")
    folder, run_ids = local_folder(path), None
    if selection.described:
        with database.read() as connection:
            run_ids = select(connection, selection).scalar("select list(run_id) from _selected")
        if not run_ids:
            raise TracekitError("No run is selected, so nothing was written.")
    with shared(database, redactor, run_ids) as sharing:
        if file_format in FILE_FORMATS:
            events = export(sharing.database, folder, file_format).rows["events"]
            return Exported(events, "event", [], sharing)
        data_set, left_out = DATA_SETS[file_format], list[str]()
        with sharing.database.read() as connection:
            lines = write_data_set(connection, folder, data_set, left_out)
        return Exported(lines, data_set.unit, left_out, sharing)
