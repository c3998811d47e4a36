"""Methods for users' own detectors."""

from typing import TYPE_CHECKING

from tracekit._analysis import detecting
from tracekit._api.base import StoreBase, as_frame
from tracekit._ingest.discovery import StrPath

if TYPE_CHECKING:
    import polars as pl


class Detecting(StoreBase):
    def detect(self, file: StrPath, *, save: bool = False) -> "pl.DataFrame":
        """The hits of the `select` in a file. With `save` they join `findings` for good."""
        detector, database = detecting.Detector.read(file), self._database
        with database.read() as connection:
            frame = as_frame(
                detecting.hits(connection, detector, database.memory_limit, to_save=save)
            )
        if save:
            detecting.save(database, detector)
        return frame

    def detectors(self) -> "pl.DataFrame":
        """The saved detectors. One that cannot be run has a `problem`."""
        return self._frame(detecting.saved)

    def remove_detector(self, name: str) -> None:
        """Removes a saved detector and its findings."""
        detecting.remove(self._database, name)
