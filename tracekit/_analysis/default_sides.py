"""What counts as a side when the user names none: different agents or models are never pooled."""

from dataclasses import dataclass

from tracekit._analysis.selection import Runs

_COLUMNS = ("architecture", "model", "dataset")


@dataclass(frozen=True)
class Sides:
    # How many of the selected runs have each architecture, model and data set together.
    found: dict[tuple[str | None, ...], int]

    @property
    def models_differ(self) -> bool:
        """Whether some architecture ran on several models."""
        pairs = {row[:2] for row in self.found if row[1] is not None}
        return len(pairs) > len({architecture for architecture, _ in pairs})

    @property
    def names(self) -> list[str]:
        """The columns that tell the sides apart."""
        architectures = self._values("architecture")
        if self.models_differ:
            return ["architecture", "model"] if len(architectures) > 1 else ["model"]
        return ["model" if architectures == {None} != self._values("model") else "architecture"]

    @property
    def in_tables(self) -> list[str]:
        """A table also keeps data sets apart, and says the model where each side has its own."""
        pairs = {row[:2] for row in self.found}
        own_models = len(pairs) == len(self._values("architecture")) and any(
            model and model not in (architecture or "") for architecture, model in pairs
        )
        further = ["model"] * (own_models and len(self._values("model") - {None}) > 1)
        further += ["dataset"] * (len(self._values("dataset")) > 1)
        return list(dict.fromkeys([*self.names, *further]))

    @property
    def common(self) -> dict[str, tuple[str, int]]:
        """The architecture, model and data set, where runs have only one, and how many have it."""
        values = {name: self._values(name) for name in _COLUMNS}
        # A run that ended before its first call names no model.
        values["model"].discard(None)
        return {
            name: (one, sum(runs for row, runs in self.found.items() if row[place] == one))
            for place, (name, own) in enumerate(values.items())
            if len(own) == 1 and (one := own.pop())
        }

    def _values(self, name: str) -> set[str | None]:
        return {row[_COLUMNS.index(name)] for row in self.found}


def find_sides(runs: Runs) -> Sides:
    counts = runs.sql(f"select {', '.join(_COLUMNS)}, count(*) from _selected group by all")
    return Sides({row[:-1]: row[-1] for row in counts.fetchall()})
