"""An event-sourced trace store and analysis toolkit for multi-agent LLM runs."""

from tracekit.errors import TracekitError

__version__ = "0.1.0"
__all__ = ["TracekitError", "__version__"]
