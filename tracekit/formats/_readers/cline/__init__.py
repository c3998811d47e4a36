"""Cline's tasks and sessions."""
