"""Finds secrets in text and in JSON, and puts placeholders in their place."""

from tracekit._secrets.finding import HINTS
from tracekit._secrets.redactor import Redactor, digest_of

__all__ = ["HINTS", "Redactor", "digest_of"]
