"""What `tracekit serve` runs: the OTLP receiver and the pages."""
