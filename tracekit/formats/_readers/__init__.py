"""The built-in formats, one file or folder a source."""
