"""What was said and done in one run."""
