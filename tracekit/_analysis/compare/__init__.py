"""Whether one side really beats another."""
