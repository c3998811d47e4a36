"""The report's pages as one file that works offline."""
