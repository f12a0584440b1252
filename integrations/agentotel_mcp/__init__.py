"""Traces tool calls on MCP clients and servers."""

from contextlib import nullcontext
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from opentelemetry import trace

from agentotel.integration import Integration, Patches, guard


def _apply(patches: Patches) -> None:
    from agentotel_mcp import client, server

    patches.wrap("mcp.client.session", "ClientSession.call_tool", client.call_tool)
    patches.wrap("mcp.client.session", "ClientSession.list_tools", client.list_tools)
    if find_spec("mcp.server.runner") is None:  # Version 1.
        patches.wrap("mcp.client.session", "ClientSession.send_request", client.send_request_v1)
        patches.wrap("mcp.server.lowlevel.server", "Server._handle_request", server.request_v1)
        return
    # `Client` answers from a cache, and sends one call several times when the tool asks for input.
    patches.wrap("mcp.client.client", "Client.call_tool", client.call_tool)
    patches.wrap("mcp.client.client", "Client.list_tools", client.list_tools)
    patches.wrap("mcp.server.runner", "ServerRunner._on_request", server.request_v2)
    for module in ("mcp.server._otel", "mcp.shared.jsonrpc_dispatcher", "mcp.shared._otel"):
        if hasattr(import_module(module), "otel_span"):  # Which of them call it varies.
            patches.wrap(module, "otel_span", _share_span)


def _share_span(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    """The library's own span would count the call again, and quote its errors."""
    from agentotel_mcp.tools import CALL, open_tool

    with guard:
        attributes = kwargs.get("attributes") or {}
        if attributes.get("mcp.method.name") == CALL and open_tool():
            span = trace.get_current_span()
            for name in ("mcp.protocol.version", "jsonrpc.request.id"):
                if name in attributes:
                    span.set_attribute(name, attributes[name])
            return nullcontext(trace.NonRecordingSpan(span.get_span_context()))
    return wrapped(*args, **kwargs)


integration = Integration(
    "mcp",
    "mcp",
    "1.10",
    "3",
    _apply,
    traces="tool calls, in the client and the server",
    policy="enforced",
)
