"""What a format declares about itself."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

from tracekit.formats._builder.builder import RunBuilder
from tracekit.formats._io.log import Log

INTERFACE_VERSION = 2


@dataclass(frozen=True)
class Format:
    name: str
    """What --input-format calls it."""
    description: str
    recognises: Callable[[Log], bool]
    """Whether a file is in this format. It is asked about every file, so it should be quick."""
    read: Callable[[Log, RunBuilder], None]
    _: KW_ONLY
    version: int = 1
    """Raise it when `read` understands more. The next ingest then reads its files again."""
    home: Callable[[Log], Log | None] | None = None
    """For a file that is a part of something: the file or folder to read, once, in its place."""
    interface: int = 1
    """The INTERFACE_VERSION that it was written for."""
    folders: tuple[str, ...] = ()
    """An agent's own folders, each with something that it holds, such as ".gemini/tmp"."""
