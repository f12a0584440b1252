"""The shop's tools as an MCP server on standard input and output. mcp_agent.py starts it."""

import shop
from mcp.server import MCPServer
from mcp.types import ToolAnnotations

import agentotel

agentotel.init("shop")

server = MCPServer("shop")
server.tool(annotations=ToolAnnotations(read_only_hint=True))(shop.get_order)
server.tool(annotations=ToolAnnotations(read_only_hint=False))(shop.refund)
server.run()
