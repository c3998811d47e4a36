"""Finds secrets in text and in JSON, and puts placeholders in their place."""

from tracekit._secrets.finding import HINTS
from tracekit._secrets.named import COUNT_OF_TOKENS
from tracekit._secrets.redactor import Redactor, digest_of

__all__ = ["COUNT_OF_TOKENS", "HINTS", "Redactor", "digest_of"]
