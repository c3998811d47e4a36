"""The questions. Each reads an open store and returns an `Answer`; none writes or prints."""
