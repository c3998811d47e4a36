"""An export of the selected runs, in any format."""

import os
from typing import NamedTuple

from tracekit._analysis.cautions import cautions_for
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
    cautions: list[str]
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
    folder, run_ids, cautions = local_folder(path), None, []
    if selection.described:
        with database.read() as connection:
            runs = select(connection, selection)
            run_ids = runs.scalar("select list(run_id) from _selected")
            cautions = cautions_for(runs)
        if not run_ids:
            raise TracekitError(
                "\n".join([*cautions, "No run is selected, so nothing was written."])
            )
    with shared(database, redactor, run_ids) as sharing:
        if file_format in FILE_FORMATS:
            events = export(sharing.database, folder, file_format).rows["events"]
            return Exported(events, "event", cautions, sharing)
        data_set = DATA_SETS[file_format]
        with sharing.database.read() as connection:
            # Only a copy of the whole log holds the runs that could not be derived.
            cautions = cautions or cautions_for(connection)
            lines = write_data_set(connection, folder, data_set, cautions)
        return Exported(lines, data_set.unit, cautions, sharing)
