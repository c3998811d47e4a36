"""Lists, mappings and data frames, as the files that they would be if they were saved."""

import hashlib
import io
import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import orjson

from tracekit.errors import TracekitError, wrong_type


class InMemory(NamedTuple):
    # It follows the content, so that two lists are two sources.
    name: str
    data: bytes


Source = str | os.PathLike[str] | InMemory


def is_frame(value: object) -> bool:
    return hasattr(value, "__arrow_c_stream__") or hasattr(value, "collect_schema")


def paths_of(value: Any, parameter: str, others: str = "") -> list[str | os.PathLike[str]]:
    found = _items(value)
    if not all(map(_is_path, found)):
        raise wrong_type(parameter, f"a path or a list of paths{others}", *found)
    return found


def traces_of(value: Any) -> list[Source]:
    if is_frame(value):
        return [_parquet(value)]
    found = _items(value)
    if found and all(map(_is_record, found)):
        return [_lines(found)]
    return list(paths_of(found, "ingest", ", a list of records, or a data frame"))


def grades_of(value: Any, parameter: str = "grades") -> list[Source]:
    """A frame or a list has the rows of a grades file."""
    if is_frame(value):
        return [_lines(as_arrow(value).to_pylist())]
    if isinstance(value, Mapping):
        return [by_run(value)] if value else []
    found = _items(value)
    if found and all(isinstance(each, Mapping) for each in found):
        return [_lines(found)]
    return list(paths_of(found, parameter, ", a data frame, or a mapping from run ids"))


def by_run(given: Mapping[str, Any]) -> InMemory:
    """Each run's id with its verdict, its score, or its fields and labels."""
    return _lines({"run_id": run, **_grade(value)} for run, value in given.items())


def as_arrow(frame: Any) -> Any:
    import pyarrow as pa

    if hasattr(frame, "collect_schema") and hasattr(frame, "collect"):
        frame = frame.collect()
    try:
        return pa.table(frame)
    except (pa.ArrowException, TypeError, ValueError) as problem:
        raise TracekitError(
            f"The data frame cannot be read: {problem}. Pass its rows as a list of records."
        ) from None


def _items(value: Any) -> list[Any]:
    is_one = isinstance(value, str | bytes | Mapping) or _is_record(value, lists=False)
    return list(value) if isinstance(value, Iterable) and not is_one else [value]


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_record(value: object, *, lists: bool = True) -> bool:
    """Providers' libraries give their messages as Pydantic models."""
    if isinstance(value, list):
        return lists and bool(value) and all(_is_record(each, lists=False) for each in value)
    return isinstance(value, Mapping) or hasattr(value, "model_dump")


def _grade(given: Any) -> Mapping[str, Any]:
    if isinstance(given, Mapping):
        return given
    if not (given is None or isinstance(given, str | int | float) or hasattr(given, "dtype")):
        raise wrong_type("grades", "a verdict, a score or a mapping for each run id", given)
    return (
        {"score": given} if isinstance(given, float) and given not in (0, 1) else {"passed": given}
    )


def _lines(records: Iterable[Any]) -> InMemory:
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY
    lines = []
    for number, record in enumerate(records, start=1):
        try:
            lines.append(orjson.dumps(record, _plain, options))
        except TypeError as problem:
            cause = problem.__cause__ or problem
            raise TracekitError(
                f"Record {number} is no JSON: {cause}. Nothing was stored."
            ) from None
    return _named(b"".join(lines), "jsonl")


def _plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_none=True)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "isoformat") or hasattr(value, "is_finite") or _is_path(value):
        return str(value)
    raise TypeError(f"it holds a {type(value).__name__}")


def _parquet(frame: Any) -> InMemory:
    from pyarrow.parquet import write_table

    write_table(as_arrow(frame), file := io.BytesIO())
    return _named(file.getvalue(), "parquet")


def _named(data: bytes, ending: str) -> InMemory:
    return InMemory(f"in-memory-{hashlib.sha256(data).hexdigest()[:12]}.{ending}", data)
