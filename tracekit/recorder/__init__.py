"""Write traces from your own agents."""

from tracekit.recorder._handles import LlmCall, Run, Span, Spend, ToolCall
from tracekit.recorder._recorder import Recorder

__all__ = ["LlmCall", "Recorder", "Run", "Span", "Spend", "ToolCall"]
