"""What the faces write: notes, detectors and data sets, and what to ingest, export or forget."""
