"""Makes one run of several readings of it. These are plain functions, which know no store."""
