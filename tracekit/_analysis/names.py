"""What a name in --by, --on or --where stands for: a column of `runs`, a label or a built-in."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from tracekit._analysis.periods import PERIODS, period_of
from tracekit._sql import Connection, identifier, literal, scalar
from tracekit.errors import TracekitError

# A label of these names already fills its column.
_FILLED_BY_LABELS = ("architecture", "task", "trial", "model", "dataset", "simulated")
# Pages link to runs by these, so they always mean the column.
_VERDICTS = ("outcome", "failure_class")
TAG = "tag"


# What every run has beside its columns, as SQL over `chosen`. A label of the same name hides it.
_BUILT_IN = {
    # All of a run's tags make one value, so that the run is counted once.
    TAG: """(select string_agg(distinct tag, ', ' order by tag)
        from notes where run_id = chosen.run_id)""",
    "cause": "(select cause from failures where run_id = chosen.run_id)",
    "topic": "(select topic from failures where run_id = chosen.run_id)",
    "ending": "(select ending from _endings where run_id = chosen.run_id)",
}


def words_of(condition: str) -> list[str]:
    """The bare names in a SQL condition."""
    return list(dict.fromkeys(re.findall(r"(?<![\w.])\w+", re.sub("'[^']*'", "", condition))))


@dataclass
class Names:
    connection: Connection
    # Where days, weeks and months start.
    zone: str = "UTC"

    @cached_property
    def built_in(self) -> dict[str, str]:
        periods = {name: period_of(name, "started_at", self.zone) for name in PERIODS}
        own = "(select {} from answers where run_id = chosen.run_id and name = {})"
        asked = {
            name: own.format("counted_as" if name == question else "mode", literal(question))
            for name, question in self.questions.items()
        }
        return asked | periods | _BUILT_IN

    @cached_property
    def questions(self) -> dict[str, str]:
        """The names of a model's answers and of their modes, each with its question's name."""
        query = "select name, count(mode) from answers group by name order by name"
        rows = self.connection.execute(query).fetchall()
        modes = {f"{name}_mode": name for name, grouped in rows if grouped}
        return modes | {name: name for name, _ in rows}

    @cached_property
    def columns(self) -> list[str]:
        return self.connection.sql("from runs").columns

    @cached_property
    def labels(self) -> list[str]:
        keys = "select distinct unnest(json_keys(labels)) from (select distinct labels from runs)"
        return sorted(key for (key,) in self.connection.execute(keys).fetchall())

    @property
    def known(self) -> list[str]:
        return list(dict.fromkeys([*self.columns, *self.built_in, *self.labels]))

    def spellings(self, name: str) -> list[str]:
        """Runs can have one label in different letter cases."""
        return [key for key in self.labels if key.lower() == name.lower()]

    def label_value(self, name: str) -> str:
        """The SQL for a label, or nothing if no run has it."""
        keys = sorted(self.spellings(name), key=lambda key: key != name)
        pointers = ("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)
        values = ", ".join(f"(labels ->> {literal(each)})" for each in pointers)
        return values and f"coalesce({values})"

    def clashes(self, name: str) -> bool:
        """Whether a label and a column of this name hold different things."""
        return (
            name.lower() in self.columns
            and name.lower() not in _FILLED_BY_LABELS
            and bool(self.spellings(name))
        )

    def label_wins(self, name: str) -> bool:
        return self.clashes(name) and name.lower() not in _VERDICTS

    def is_period(self, name: str) -> bool:
        return name.lower() in PERIODS and not self.spellings(name)

    def grouping(self, name: str) -> str:
        """The SQL for a name in --by or --on. The user chose the label, so it comes first."""
        if name.lower() in self.columns and not self.label_wins(name):
            return identifier(name)
        for label in (name, name.removeprefix("labels."), name.removeprefix("label.")):
            if value := self.label_value(label):
                return value
        if (column := name.removeprefix("runs.")).lower() in self.columns:
            return identifier(column)
        if name.lower() in self.built_in:
            return self.built_in[name.lower()]
        raise TracekitError(unknown_name(name, self.known))

    def asks_for_tags(self, where: str) -> bool:
        return TAG in words_of(where.lower()) and TAG not in map(str.lower, self.labels)

    def in_condition(self, where: str) -> dict[str, str]:
        """The SQL for each further column that a condition may use. Real columns keep theirs."""
        # A condition sees a run's tags one by one, which `select` arranges.
        named = {*words_of(where.lower()), *re.findall('"([^"]+)"', where.lower())} - {TAG}
        extra = {name: value for name, value in self.built_in.items() if name in named}
        for label in self.labels:
            if label and label.lower() in where.lower() and label.lower() not in self.columns:
                value = self.label_value(label)
                as_number = self._is_number(label, where)
                extra[label.lower()] = f"try_cast({value} as double)" if as_number else value
        return extra

    def _is_number(self, label: str, where: str) -> bool:
        """Labels are text, so that version 1.10 is not 1.1. One is a number where the condition
        sets it against a number, or asks for the order of values that all are numbers."""
        name, number = rf'(?<!\w)"?{re.escape(label)}"?(?!\w)', r"[-+]?\.?\d"
        against = r"[<>=!]+|[-+*/]|(?:not\s+)?(?:between|in\s*\()"
        reversed_ = rf"\b\d[\d.]*\s*[<>=!]+\s*{name}"
        if re.search(rf"{name}\s*(?:{against})\s*{number}|{reversed_}", where, re.I):
            return True
        order = r"(?:<(?!>)|(?<![<>-])>)=?"
        if not re.search(rf"{name}\s*(?:{order}|between\b)|{order}\s*{name}", where, re.I):
            return False
        value = self.label_value(label)
        every = f"select count({value}) = count(try_cast({value} as double)) from runs"
        return bool(scalar(self.connection, every))


def unknown_name(name: str, known: Sequence[str]) -> str:
    close = difflib.get_close_matches(name, known, n=1)
    hint = f" Did you mean {close[0]}?" if close else ""
    return f"Runs have no column or label {name!r}.{hint} They have {', '.join(known[:60])}."
