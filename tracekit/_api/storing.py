"""Methods that change the store, or get data out."""

from collections.abc import Iterable, Mapping
from datetime import date
from typing import TYPE_CHECKING, Any, Literal

from tracekit._analysis import overview
from tracekit._analysis.forgetting import runs_to_forget
from tracekit._analysis.selection import sql_errors
from tracekit._api.base import Paths, as_frame, listed
from tracekit._api.detecting import Detecting
from tracekit._export.writing import export
from tracekit._ingest.forgetting import forget
from tracekit._ingest.job import IngestResult, StrPath, ingest
from tracekit._secrets import Redactor
from tracekit._store import cache
from tracekit._store.file import transaction
from tracekit.formats._readers.registry import listing

if TYPE_CHECKING:
    import polars as pl


class Storing(Detecting):
    def ingest(
        self,
        *paths: Paths,
        labels: Mapping[str, Any] | None = None,
        grades: Paths = (),
        tasks: Paths = (),
        prices: Paths = (),
        input_format: str | None = None,
        scorer: str | None = None,
        redact: bool | Iterable[str] = False,
    ) -> IngestResult:
        """Stores the traces in files and folders. Bad lines go to `rejects` and raise nothing.

        `redact` is true, or regular expressions to redact beside the built-in ones.
        """
        return ingest(
            self._database,
            [path for each in paths for path in listed(each)],
            labels=labels,
            grades=listed(grades),
            tasks=listed(tasks),
            prices=listed(prices),
            input_format=input_format,
            scorer=scorer,
            redactor=Redactor.asked_for(redact),
        )

    def formats(self) -> "pl.DataFrame":
        """The formats that `ingest` reads. A broken plug-in has a `problem`."""
        import polars as pl

        return pl.DataFrame(listing(), schema_overrides={"problem": pl.String})

    def rebuild(self) -> None:
        """Derives every view again from the log."""
        self._database.require()
        with self._database.write() as connection, transaction(connection):
            cache.rebuild(connection, self._database.memory_limit)

    def export(
        self,
        folder: StrPath,
        *,
        format: Literal["parquet", "jsonl"] = "parquet",
        redact: bool | Iterable[str] = False,
    ) -> int:
        """Writes the log and each view as Parquet, or the log as JSON Lines.

        The folder must be new, empty or an earlier export. It ingests back into an equal store.
        Returns how many secrets `redact` has replaced.
        """
        redactor = Redactor.asked_for(redact)
        with self._shared(redactor) as database:
            export(database, folder, format)
        return redactor.count if redactor else 0

    def forget(
        self,
        *runs: str | Iterable[str],
        where: str | None = None,
        before: str | date | None = None,
    ) -> list[str]:
        """Erases the runs that meet all that is given, without asking, and returns their ids."""
        names = [str(run) for each in runs for run in listed(each)] if runs else None
        run_ids = runs_to_forget(self._database, names, where, before)
        forget(self._database, run_ids)
        return run_ids

    def sql(self, query: str, parameters: object = None) -> "pl.DataFrame":
        """Any query over the views. `parameters` fill its `?` or `$name` places."""
        with self._database.read() as connection, sql_errors("SQL"):
            cache.prefer_users_objects(connection)
            return as_frame(overview.sql(connection, query, parameters))
