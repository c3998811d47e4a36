"""Days, weeks and months in the user's time zone, and the times that --since and --until name."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

import duckdb

from tracekit._sql import Connection, literal, scalar
from tracekit.errors import TracekitError

# A week starts on Monday, and goes by that day's date.
PERIODS = {"day": "%Y-%m-%d", "week": "%Y-%m-%d", "month": "%Y-%m"}
_UNITS = {"h": "hours", "d": "days", "w": "weeks"}


def time_zone(connection: Connection, name: str | None) -> str:
    if not name:
        return "UTC"
    if name.lower() == "local":
        # Our own connections are pinned to UTC. A plain one has the machine's zone.
        with duckdb.connect() as plain:
            return str(scalar(plain, "select current_setting('TimeZone')"))
    known = "select name from pg_timezone_names() where lower(name) = lower(?)"
    if found := scalar(connection, known, [name]):
        return str(found)
    raise TracekitError(f"{name!r} is no time zone. Write it as Europe/Berlin, UTC or local.")


def local_time(timestamp: str, zone: str) -> str:
    return timestamp if zone == "UTC" else f"timezone({literal(zone)}, {timestamp})"


def period_of(period: str, timestamp: str, zone: str) -> str:
    """SQL for the name of the day, week or month."""
    local = local_time(timestamp, zone)
    start = f"date_trunc('week', {local})" if period == "week" else local
    return f"strftime({start}, '{PERIODS[period]}')"


def instant(flag: str, given: str | date, zone: str) -> str:
    """SQL for where --since starts or --until ends. A day counts whole in both."""
    text = str(given).strip()
    with suppress(ValueError, OverflowError):
        if ago := re.fullmatch(r"(\d+(?:\.\d+)?) ?([hdw])", text.lower()):
            time = datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: float(ago[1])})
        else:
            time = datetime.fromisoformat(text)
            if flag == "--until" and len(text) <= len("2026-07-06"):
                time += timedelta(days=1)
        if time.tzinfo:
            return f"{literal(time.isoformat())}::timestamptz"
        return f"timezone({literal(zone)}, {literal(time.isoformat())}::timestamp)"
    raise TracekitError(
        f"{flag} {text!r} is no date or time. Write it as 2026-07-06 or 2026-07-06T09:00, "
        "or as a time ago: 12h, 7d or 2w."
    )
