"""Bytes to records: archives, streams and damage."""
