"""Serve one run's tools over MCP, on a socket in a folder that only the user can enter. No port is opened."""

import asyncio
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, cast

from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from relay_cli.sdk import bridge
from relay_cli.sdk.tools import Tool

Caller = Callable[[Tool, dict[str, Any]], Awaitable[tuple[str, bool]]]
_LONGEST_MESSAGE = 64 << 20


class _Lines:
    """A connection, in the shape that the stdio transport reads and writes."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def __aiter__(self) -> AsyncIterator[str]:
        with suppress(ConnectionError):
            async for line in self._reader:
                yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        self._writer.write(text.encode())

    async def flush(self) -> None:
        with suppress(ConnectionError):  # the agent has been ended
            await self._writer.drain()


@asynccontextmanager
async def served(tools: Sequence[Tool], call: Caller, folder: Path) -> AsyncIterator[list[str]]:
    """Serve the tools during the block, and yield the command by which an agent reaches them."""
    by_name, connections = {tool.name: tool for tool in tools}, list[asyncio.Task[None]]()

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        listed = [types.Tool(name=tool.name, description=tool.description, input_schema=tool.schema) for tool in tools]
        return types.ListToolsResult(tools=listed)

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        tool = by_name.get(params.name)
        text, failed = await call(tool, params.arguments or {}) if tool else (f"there is no tool {params.name}", True)
        result = types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)
        # Gemini CLI parses a result that has no structure, and then refuses one that is a number or a list.
        if (client := context.session.client_params) and "gemini" in client.client_info.name:
            result.structured_content = {"result": text}
        return result

    async def serve_one(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        server, lines = (
            Server("relay", on_list_tools=list_tools, on_call_tool=call_tool),
            cast(Any, _Lines(reader, writer)),
        )
        try:
            async with stdio_server(lines, lines) as (incoming, outgoing):
                await server.run(incoming, outgoing, server.create_initialization_options())
        finally:
            writer.close()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connections.append(asyncio.create_task(serve_one(reader, writer)))

    listener = await asyncio.start_unix_server(accept, folder / "socket", limit=_LONGEST_MESSAGE)
    try:
        yield [sys.executable, "-I", "-S", bridge.__file__, str(folder / "socket")]
    finally:
        listener.close()
        for connection in connections:
            connection.cancel()
        await asyncio.gather(*connections, return_exceptions=True)
