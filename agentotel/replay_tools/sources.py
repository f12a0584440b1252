"""Today's tools, from Python modules and MCP servers."""

import json
import queue
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import IO, Any

from agentotel.evaluation.draft.inputs import read_tool_list
from agentotel.evaluation.replay.result import Outcome, Tool
from agentotel.model.messages import ToolSpec
from agentotel.replay_tools.startup import START_SECONDS, ToolsError, untraced_environment

_EXIT_SECONDS = 2


@contextmanager
def open_tools(
    modules: Sequence[str], servers: Sequence[str], timeout: float
) -> Iterator[dict[str, Tool]]:
    with ExitStack() as stack:
        tools: dict[str, Tool] = {}
        for source in dict.fromkeys(modules):
            host = _Host(source, timeout)
            stack.callback(host.stop)
            _add(tools, [Tool(spec, partial(host.call, spec.name)) for spec in host.start()])
        for server in dict.fromkeys(servers):
            try:
                from agentotel.replay_tools.mcp_server import connect
            except ImportError:
                raise ToolsError("--mcp needs a recent MCP library: pip install -U mcp") from None
            _add(tools, connect(server, timeout, stack))
        yield tools


def tool_specs(sources: Sequence[str], servers: Sequence[str]) -> list[ToolSpec]:
    """Lists the tools of JSON files, modules and servers, without calling any."""
    lists = [source for source in sources if source.lower().endswith(".json")]
    specs = [spec for path in lists for spec in read_tool_list(path)]
    modules = [source for source in sources if source not in lists]
    with open_tools(modules, servers, START_SECONDS) as tools:
        return specs + [tool.spec for tool in tools.values()]


def _add(tools: dict[str, Tool], more: Iterable[Tool]) -> None:
    """Modules may share a tool, or a helper, by importing it."""
    for tool in more:
        if tools.setdefault(tool.spec.name, tool).spec != tool.spec:
            raise ToolsError(
                f"two different tools are named `{tool.spec.name}`; "
                "give only one of their sources, or a list of tools as MODULE:NAME"
            )


class _Host:
    """The process that runs `host.py`. After a hang or a crash, the next call gets a new one."""

    def __init__(self, source: str, timeout: float) -> None:
        self._source = source
        self._timeout = timeout
        self._process: subprocess.Popen[bytes] | None = None
        self._replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def start(self) -> list[ToolSpec]:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "agentotel.replay_tools.host", self._source],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=untraced_environment(),
        )
        self._replies = queue.SimpleQueue()
        pipe = self._process.stdout, self._replies
        threading.Thread(target=_read_lines, args=pipe, daemon=True).start()
        listing = self._reply(START_SECONDS)
        if isinstance(listing, str):
            raise ToolsError(f"cannot import {self._source}: {listing}")
        if not listing:
            raise ToolsError(f"{self._source} has no functions or tools")
        return [ToolSpec(**spec | {"requires": tuple(spec["requires"])}) for spec in listing]

    def call(self, name: str, arguments: str) -> Outcome:
        if self._process is None:
            self.start()
        assert self._process
        assert self._process.stdin
        with suppress(OSError):  # It has died, which reading will show.
            self._process.stdin.write(json.dumps([name, arguments]).encode() + b"\n")
            self._process.stdin.flush()
        reply = self._reply(self._timeout)
        return Outcome(reply, raised=True) if isinstance(reply, str) else Outcome(*reply)

    def _reply(self, seconds: float) -> Any:
        """Returns the next reply, or a string that says what went wrong."""
        try:
            line = self._replies.get(timeout=seconds)
        except queue.Empty:
            self.stop(patience=0)
            return f"no answer in {seconds:g} s"
        return json.loads(line) if line else f"the process ended with status {self.stop()}"

    def stop(self, patience: float = _EXIT_SECONDS) -> int | None:
        process, self._process = self._process, None
        if process is None or process.stdin is None:
            return None
        with suppress(OSError):
            process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            return process.wait(patience)
        process.kill()
        return process.wait()


def _read_lines(pipe: IO[bytes], lines: "queue.SimpleQueue[bytes]") -> None:
    with pipe:
        for line in pipe:
            lines.put(line if line.endswith(b"\n") else b"")
    lines.put(b"")
