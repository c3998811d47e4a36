"""OpenTelemetry's spans and log records."""
