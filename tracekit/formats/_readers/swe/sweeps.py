"""A sweep is one agent's pass over a set of instances. This tells its results from another's."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tracekit.formats import Log
from tracekit.formats.documents import side_document
from tracekit.formats.fields import Record, section, word

TRAJECTORY_NAME = re.compile(r"(?i)\.traj(\.json)?(\.gz|\.zst)?$")
_GENERIC_FOLDERS = ("trajs", "trajectories")
# Under the working folder, SWE-agent writes trajectories/USER/SWEEP/INSTANCE/FILE.
_RIVALS_DEPTH = 4


@dataclass(frozen=True)
class Sweep:
    folder: Path
    # What the predictions call the model, which is what the harness names its output after.
    predicted_by: str | None
    model: str | None

    @property
    def top(self) -> Path:
        """The outermost folder that is the sweep's alone."""
        return self.folder.parent if self.folder.name in _GENERIC_FOLDERS else self.folder

    @property
    def name(self) -> str:
        return self.top.name

    @property
    def names(self) -> set[str]:
        model = self.model and self.model.rpartition("/")[2]
        return {_slug(name) for name in (self.name, self.predicted_by, model) if name}

    def likeness(self, label: str) -> int:
        """How much of a result's file or folder name is this sweep's names."""
        label = _slug(label)
        return len({
            place
            for name in self.names
            for found in re.finditer(rf"(?<![^./_-]){re.escape(name)}(?![^./_-])", label)
            for place in range(*found.span())
        })  # fmt: skip

    def may_have_written(self, label: str) -> bool:
        """For the harness's own output, whose label starts with the predictions' model."""
        start = "^" if self.predicted_by else "(^|__)"
        return any(re.search(rf"{start}{re.escape(name)}\.", _slug(label)) for name in self.names)


def instance_of(log: Log, stated: str | None) -> str | None:
    """A harness names the file after it. Of one that was renamed or piped, the content may tell."""
    if not TRAJECTORY_NAME.search(log.name) and (stated or log.name == "-"):
        return stated
    return re.sub(r"(?i)(\.traj)?(\.json)?$", "", log.name)


def sweep_of(log: Log, model: str | None) -> Sweep:
    folder = _sweep_folder(log.path.absolute())
    predicted_by = log.once(("swe predictions", folder), lambda: _predicted_by(log, folder))
    return Sweep(folder, predicted_by, model)


def rivals(log: Log, sweep: Sweep, above: Path) -> list[Sweep]:
    """The other sweeps under a folder that holds this one."""

    def find() -> list[Sweep]:
        return [
            Sweep(folder, _predicted_by(log, folder), _model_in(log.neighbour(path)))
            for folder, path in _sweeps_under(above)
        ]

    found = log.once(("swe sweeps", above), find)
    return [each for each in found if each.folder != sweep.folder]


def configured_model(document: Record) -> str | None:
    """Portkey's names start with @, for the same model."""
    name = word(section(section(section(document, "info"), "config"), "model"), "model_name")
    return name and name.lstrip("@")


def _sweep_folder(trajectory: Path) -> Path:
    folder = Path(os.path.normpath(trajectory.parent))
    return folder.parent if folder.name == TRAJECTORY_NAME.sub("", trajectory.name) else folder


def _sweeps_under(above: Path) -> Iterator[tuple[Path, Path]]:
    """Each sweep's folder, with one of its trajectories."""
    found: set[Path] = set()
    for place, folders, files in os.walk(above):
        here = Path(place)
        if here.parent in found and any(name.startswith(f"{here.name}.traj") for name in files):
            folders.clear()
            continue
        if name := next(filter(TRAJECTORY_NAME.search, sorted(files)), None):
            folder = _sweep_folder(here / name)
            found.add(folder)
            yield folder, here / name
        if len(here.relative_to(above).parts) >= _RIVALS_DEPTH or here.parent in found:
            folders.clear()
        folders[:] = sorted(each for each in folders if each[0] != "." and each != "run_evaluation")


def _predicted_by(log: Log, folder: Path) -> str | None:
    for name in ("preds.json", "all_preds.jsonl"):
        if found := log.neighbour(folder / name):
            first = found.first
            return word(section(first, *first) or first, "model_name_or_path")
    return None


def _model_in(trajectory: Log | None) -> str | None:
    return configured_model(side_document(trajectory))


def _slug(name: str) -> str:
    return name.lower().lstrip("@").replace("/", "__")
