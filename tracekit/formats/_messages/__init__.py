"""The one normaliser: messages and usage in any provider's shape, as `Message` and `Usage`.

A shape is told message by message and part by part, since real transcripts mix them: LangChain
keeps Anthropic's blocks, and gateways put them into OpenAI's messages.
"""

from tracekit._usage.reading import read_usage
from tracekit._usage.replies import on_terms, usage_of
from tracekit.formats._messages.conversation import is_message, normalise
from tracekit.formats._messages.history import History

__all__ = ["History", "is_message", "normalise", "on_terms", "read_usage", "usage_of"]
