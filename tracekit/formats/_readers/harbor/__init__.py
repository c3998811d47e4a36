"""Harbor's jobs and trials."""
