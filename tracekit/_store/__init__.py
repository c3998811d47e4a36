"""The DuckDB file: opening it, appending to its log, and keeping what is derived in step."""
