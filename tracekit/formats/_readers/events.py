"""tracekit's own events. They pass through as they are, and DuckDB parses them."""

from tracekit.formats import Format

FORMAT = Format(
    "events",
    "tracekit events",
    lambda log: "event_type" in log.first or "event_id" in log.first,
    lambda log, runs: runs.events_as_written(),
)
