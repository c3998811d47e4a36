"""One function a question. Each takes an open store and returns a relation over its views."""
