"""A reader's times, in the spellings that the store takes."""

import re
from datetime import datetime

from tracekit.formats._builder.parts import Time

# Seconds, milliseconds, microseconds and nanoseconds since 1970, where the size tells which.
_EPOCH_RANGES = ((0, 1e10 - 1), (1e11, 1e13), (1e14, 1e16), (1e17, 9e18))
_USUAL = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d)?")
_NUMBER = re.compile(r"\d{9,19}(\.\d*)?")
_ZONE = re.compile(r" *(UTC|GMT|Z)$| +(?=[+-]\d\d)")


def instant(time: object) -> Time:
    """Raises ValueError for what is no time, or can be read in two ways."""
    if time is None or time == "":
        return None
    if isinstance(time, datetime):
        return time.isoformat()
    if isinstance(time, str):
        if _USUAL.fullmatch(time) and datetime.fromisoformat(time):
            return time
        if not _NUMBER.fullmatch(time):
            return _parsed(time.strip()).isoformat()
        time = float(time) if "." in time else int(time)
    if isinstance(time, int | float) and any(low <= time <= high for low, high in _EPOCH_RANGES):
        return int(time) if isinstance(time, int) else float(time)
    raise ValueError(time)


def _parsed(text: str) -> datetime:
    if text[:4].isdigit():
        zoned = _ZONE.sub(lambda found: "Z" if found[1] else "", text.upper())
        return datetime.fromisoformat(zoned.replace("/", "-"))
    from email.utils import parsedate_to_datetime

    return parsedate_to_datetime(text)
