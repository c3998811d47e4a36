"""Rows into something to read: terminal tables, JSON, CSV, Markdown and HTML."""
