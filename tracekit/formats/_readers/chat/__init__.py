"""Chat transcripts in any provider's shape: records, logs of requests, and bare messages."""
