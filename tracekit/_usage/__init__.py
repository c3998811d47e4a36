"""A provider's usage as our tokens: one rule for readers, spans and the recorder."""
