"""Offers the tools, and turns errors into replies."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, InputRequiredResult, TextContent, ToolAnnotations

from tracekit import __version__
from tracekit._cli.mcp_server.replies import shortened, untrusted
from tracekit._cli.mcp_server.tools import READING, Tools
from tracekit._database import Database
from tracekit._ingest.redacted_store import RedactedStore
from tracekit._rendering.formats import printable
from tracekit._secrets import Redactor
from tracekit.errors import TracekitError

_MOST_ERROR_BYTES = 3000


class _Server(MCPServer[Any]):
    redactor: Redactor | None = None

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        # The SDK passes over unknown arguments, and a misspelt `where` would select every run.
        for tool in await self.list_tools():
            known = tool.input_schema["properties"]
            if tool.name == name and (unknown := sorted(arguments.keys() - known.keys())):
                problem = f"{name} has no argument {unknown[0][:80]!r}."
                raise ToolError(f"{problem} It takes {', '.join(known)}.")
        try:
            return await super().call_tool(name, arguments, context)
        except ToolError as problem:
            if not isinstance(problem.__cause__, TracekitError):
                raise
            # A message can quote a trace: the names of sides, say, or a value that failed a cast.
            message = str(problem.__cause__)
            message = printable(self.redactor.text(message) if self.redactor else message)
            text = f"{name} failed.\n{untrusted(shortened(message, _MOST_ERROR_BYTES))}"
            return CallToolResult(content=[TextContent(type="text", text=text)], is_error=True)


@contextmanager
def server_for(
    database: Database, redactor: Redactor | None, method: str, allow_notes: bool, most_bytes: int
) -> Iterator[MCPServer[Any]]:
    """`method` is what the client tells its model about the server."""
    server = _Server("tracekit", instructions=method, version=__version__, log_level="WARNING")
    server.redactor = redactor
    with RedactedStore(database, redactor) if redactor else nullcontext(database) as shown:
        tools = Tools(shown, database, most_bytes)
        for name in (*READING, *["note"] * allow_notes):
            tool = getattr(tools, name)
            hints = ToolAnnotations(
                read_only_hint=name in READING, destructive_hint=False, open_world_hint=False
            )
            about = " ".join(tool.__doc__.split())
            server.add_tool(tool, description=about, annotations=hints, structured_output=False)
        yield server
