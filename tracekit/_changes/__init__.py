"""What commands other than `ingest` write to a store: notes, detectors, and what to forget."""
