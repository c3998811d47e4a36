"""The face that writes the pages as one file, which works offline."""
