"""Inspect's eval logs."""
