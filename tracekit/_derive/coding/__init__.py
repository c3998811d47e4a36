"""What the calls of coding agents did. Nothing found in a trace is ever run."""
