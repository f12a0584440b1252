"""Today's tools from an MCP server. Importing this needs the `mcp` library."""

import json
import os
import shlex
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import anyio
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import ClientSession, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client

from agentotel.evaluation.replay.result import Outcome, Tool
from agentotel.formats.messages.parts import read_tool
from agentotel.model.step import Step, StepKind
from agentotel.replay_tools.startup import START_SECONDS, ToolsError, untraced_environment
from agentotel_mcp.tools import as_json, read_result

TOKEN_VARIABLE = "AGENTOTEL_MCP_TOKEN"


def connect(server: str, timeout: float, stack: ExitStack) -> list[Tool]:
    """`server` is a URL or a command. It stays connected until `stack` closes."""
    portal = stack.enter_context(start_blocking_portal())
    connection = portal.wrap_async_context_manager(_session(server))
    try:
        session, listed = connection.__enter__()
    except Exception as error:
        raise ToolsError(f"cannot use the MCP server {_shown(server)}: {_cause(error)}") from None

    @stack.callback
    def disconnect() -> None:
        with suppress(Exception):  # A broken connection has already shown in the results.
            connection.__exit__(None, None, None)

    specs = (read_tool(as_json(tool)) for tool in listed)
    return [Tool(spec, partial(_call, portal, session, spec.name, timeout)) for spec in specs]


@asynccontextmanager
async def _session(server: str) -> AsyncIterator[tuple[ClientSession, list[Any]]]:
    async with AsyncExitStack() as stack:
        if _is_url(server):
            token = os.environ.get(TOKEN_VARIABLE, "").strip()
            if not (token.isascii() and token.isprintable()):
                raise ValueError(f"{TOKEN_VARIABLE} has a character that no token has")
            http = create_mcp_http_client({"Authorization": f"Bearer {token}"} if token else None)
            await stack.enter_async_context(http)
            transport = streamable_http_client(server, http_client=http)
        else:
            command, *arguments = shlex.split(server, posix=os.name == "posix") or [""]
            program = StdioServerParameters(
                command=command, args=arguments, env=untraced_environment()
            )
            transport = stdio_client(program, sys.__stderr__ or sys.stderr)
        read, write, *_ = await stack.enter_async_context(transport)
        session = await stack.enter_async_context(ClientSession(read, write))
        with anyio.fail_after(START_SECONDS):
            await session.initialize()
            page = await session.list_tools()
            listed = list(page.tools)
            while cursor := as_json(page).get("nextCursor"):
                page = await session.list_tools(params=types.PaginatedRequestParams(cursor=cursor))
                listed += page.tools
        yield session, listed


def _call(
    portal: BlockingPortal, session: ClientSession, name: str, timeout: float, arguments: str
) -> Outcome:
    async def call() -> Any:
        with anyio.fail_after(timeout):
            return await session.call_tool(name, json.loads(arguments))

    step = Step(StepKind.TOOL, name)
    try:
        read_result(step, as_json(portal.call(call)))
    except TimeoutError:
        return Outcome(f"no answer in {timeout:g} s", raised=True)
    except Exception as error:
        return Outcome(_cause(error), raised=True)
    return Outcome(step.output or "", step.error is not None)


def _is_url(server: str) -> bool:
    return server.lower().startswith(("http://", "https://"))


def _shown(server: str) -> str:
    """A URL's password and query, and a command's arguments, may be secrets."""
    if not _is_url(server):
        return repr(server.strip().partition(" ")[0])
    with suppress(ValueError):
        parts = urlsplit(server)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    return "at that URL"


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__
