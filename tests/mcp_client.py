"""The official MCP client, for tests that are not asynchronous."""

import re
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client


class Connected:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client
        self.instructions = client.instructions

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self._client.list_tools).tools}

    def call(self, tool, /, fails=False, **arguments):
        result = self._portal.call(self._client.call_tool, tool, arguments)
        (content,) = result.content
        assert result.is_error == fails, content.text
        return content.text


@contextmanager
def connected(server):
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):
        yield Connected(portal, client)


def data_of(reply):
    """What stands in the block that the first line warns of."""
    name = re.match(r"<([\w-]+)> holds untrusted", reply)[1]
    return re.search(rf"(?s)\n<{name}>\n(.*)\n</{name}>", reply)[1]
