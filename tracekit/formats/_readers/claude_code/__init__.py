"""Claude Code's logs."""
