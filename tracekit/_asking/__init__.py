"""`tracekit ask`: a model reads the runs, and its answers are checked and kept as notes."""
