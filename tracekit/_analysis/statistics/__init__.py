"""Significance tests and sample sizes, on plain numbers."""
