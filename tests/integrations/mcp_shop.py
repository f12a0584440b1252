"""An MCP server and the ways to reach it, on either major version. Run it to serve on stdio."""

import asyncio
import socket
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
import uvicorn
from mcp import ClientSession, StdioServerParameters, stdio_client, types
from mcp.client import streamable_http
from mcp.client.sse import sse_client
from mcp.shared.memory import create_client_server_memory_streams
from pydantic import BaseModel

import agentotel
from examples import shop

try:
    from mcp.server.mcpserver import Context, Image, MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from mcp.shared.exceptions import MCPError

    V2 = True
except ImportError:
    from mcp.server.fastmcp import Context, Image
    from mcp.server.fastmcp import FastMCP as MCPServer
    from mcp.server.fastmcp.exceptions import ToolError
    from mcp.shared.exceptions import McpError as MCPError

    V2 = False

__all__ = ["V2", "MCPError"]


class Stock(BaseModel):
    count: int


def build():
    server = MCPServer("shop", log_level="CRITICAL")
    server.tool(annotations=types.ToolAnnotations(readOnlyHint=True))(shop.get_order)
    server.tool(annotations=types.ToolAnnotations(readOnlyHint=False))(shop.refund)

    @server.tool()
    def stock() -> Stock:
        return Stock(count=3)

    @server.tool()
    def echo(text: str) -> str:
        return text

    @server.tool()
    def charge(text: str) -> str:
        raise ToolError(f"declined: {text}")

    @server.tool()
    def metadata(context: Context) -> dict:
        return dict(context.request_context.meta)

    @server.tool()
    def photo():
        return ["A kettle", Image(data=b"x" * 3_000_000, format="png")]

    @server.tool()
    async def stall(context: Context) -> str:
        await context.report_progress(0)
        await anyio.sleep_forever()

    return server


def wire(message):
    return message.model_dump(by_alias=True, exclude_none=True)


def text(result):
    return "\n".join(block.text for block in result.content)


@asynccontextmanager
async def _session(transport):
    async with transport as streams, ClientSession(*streams[:2]) as session:
        await session.initialize()
        yield session


@asynccontextmanager
async def in_memory(server=None):
    server = server or build()
    low = server._lowlevel_server if V2 else server._mcp_server
    async with create_client_server_memory_streams() as (near, far):
        serving = asyncio.create_task(low.run(*far, low.create_initialization_options()))
        try:
            async with ClientSession(*near) as session:
                await session.initialize()
                yield session
        finally:
            serving.cancel()
            await asyncio.wait([serving])


@asynccontextmanager
async def listening(app):
    """Yields the URL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_level="critical", ws="none"))
        serving = asyncio.create_task(server.serve([listener]))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            # Stopping it by `should_exit` would end the event streams of every later server too.
            await server.shutdown([listener])
            serving.cancel()
            await asyncio.wait([serving])


@asynccontextmanager
async def over_http():
    connect = getattr(streamable_http, "streamable_http_client", None)
    connect = connect or streamable_http.streamablehttp_client
    async with (
        listening(build().streamable_http_app()) as url,
        _session(connect(f"{url}/mcp")) as s,
    ):
        yield s


@asynccontextmanager
async def over_sse():
    async with listening(build().sse_app()) as url, _session(sse_client(f"{url}/sse")) as session:
        yield session


def over_stdio(errors, **variables):
    variables |= {"PYTHONPATH": ":".join(sys.path), "AGENTOTEL_STRICT": "1"}
    root = Path(__file__).parents[2]
    server = StdioServerParameters(command=sys.executable, args=[__file__], env=variables, cwd=root)
    return _session(stdio_client(server, errors))


if __name__ == "__main__":
    agentotel.init("shop")
    build().run()
