"""LangGraph: each graph is an agent, with a span for each node and each `Command(goto=...)`.

The nodes in which a prebuilt agent calls its model and its tools would only repeat those calls,
so they get a span only if they raise.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from langgraph.errors import GraphBubbleUp, GraphInterrupt, ParentCommand
from langgraph.types import Command
from opentelemetry import context as otel_context

import agentotel
from agentotel.integration import (
    Call,
    Inside,
    LiveStep,
    Patches,
    Step,
    StepKind,
    admit,
    await_call,
    enclosing,
    guard,
    is_on,
    pauses,
    pick,
    record_input,
    record_output,
    run_call,
    start,
    trace_calls,
    traced_async_generator,
    traced_generator,
)
from agentotel_langchain import states

_NODE = "graph_node"
_UNNAMED = "LangGraph"
_PAUSED = "paused"
_RESUMING = "__pregel_resuming"
_STILL_RUNNING = ""
# By the module that builds a prebuilt agent, the node in which that agent calls its model.
_MODEL_NODES = {
    "langchain.agents.factory": "model",
    "langgraph.prebuilt.chat_agent_executor": "agent",
}
_GRAPH_KEY = otel_context.create_key("agentotel.graph")
_reached: WeakKeyDictionary[object, set[str]] = WeakKeyDictionary()
"""For each run, the nodes that have had control."""


def trace(patches: Patches) -> None:
    pauses.append(GraphBubbleUp)
    patches.on_removal(lambda: pauses.remove(GraphBubbleUp))
    # `batch` and `astream_events` run the graph through these too.
    trace_calls(patches, "langgraph.pregel", "Pregel.invoke", "Pregel.ainvoke", _begin_invoke)
    patches.wrap("langgraph.pregel", "Pregel.stream", partial(_stream, traced_generator))
    patches.wrap("langgraph.pregel", "Pregel.astream", partial(_stream, traced_async_generator))
    patches.wrap("langgraph.pregel._runner", "run_with_retry", _run_node)
    patches.wrap("langgraph.pregel._runner", "arun_with_retry", _run_async_node)
    patches.wrap("langgraph.pregel._loop", "SyncPregelLoop.__enter__", _enter_loop)
    patches.wrap("langgraph.pregel._loop", "AsyncPregelLoop.__aenter__", _enter_async_loop)
    patches.wrap("langgraph.pregel._loop", "SyncPregelLoop.__exit__", _exit_loop)
    patches.wrap("langgraph.pregel._loop", "AsyncPregelLoop.__aexit__", _exit_loop)
    patches.wrap("langgraph.pregel._write", "ChannelWrite.do_write", _write)


def _current_graph() -> "_Graph | None":
    graph: _Graph | None = otel_context.get_current().get(_GRAPH_KEY)  # type: ignore[assignment]
    return graph if graph and not graph.live.ended else None


def _begin_invoke(graph: Any, /, *args: Any, **kwargs: Any) -> Call | None:
    call = _begin_graph(graph, *args, **kwargs)
    if call:
        call.invoked = graph
    return call


def _stream(trace_items: Any, wrapped: Any, graph: Any, args: Any, kwargs: Any) -> Any:
    """`invoke` reads a stream, whose step stays current with no work for each event."""
    items = wrapped(*args, **kwargs)
    current = _current_graph()
    if current and current.invoked is graph:
        current.invoked = None  # A node may run the same graph again.
        return items

    def begin() -> Call | None:
        with guard:
            return _begin_graph(graph, *args, **kwargs) if is_on() else None
        return None

    return trace_items(lambda: items, begin)()


def _begin_graph(graph: Any, /, input: Any, config: Any = None, **_: Any) -> "_Graph | None":
    from langchain_core.runnables import ensure_config

    name = pick(str, config, "run_name") or pick(str, graph.config, "run_name") or graph.name
    outer, parent = enclosing(), _current_graph()
    if name == _UNNAMED and outer and outer.step.operation == _NODE:
        name = outer.step.name
    thread = pick(object, ensure_config(config), "configurable", "thread_id")
    thread = pick(object, graph.config, "configurable", "thread_id") if thread is None else thread
    live = start(Step(StepKind.AGENT, name or _UNNAMED))
    if live is None:
        return None
    call = _Graph(live, graph, parent)
    with guard:
        if thread is not None and live.run.facts.conversation_id is None:
            with Inside(live):
                agentotel.run_attributes(conversation_id=str(thread))
        if parent is None:
            call.keep_input(input)
    return call


def _plumbing_in(nodes: Mapping[str, Any]) -> tuple[str, ...]:
    """Returns the nodes that the library added. An application may use the same names."""
    for builder, name in _MODEL_NODES.items():
        runnable = getattr(nodes.get(name), "bound", None)
        if getattr(getattr(runnable, "func", None), "__module__", None) == builder:
            return name, "tools"
    return ()


class _Part(Call):
    def ending(self, error: BaseException | None) -> BaseException | None:
        # That is how a subgraph hands over to another node of its parent.
        return None if isinstance(error, ParentCommand) else error


class _Graph(_Part):
    def __init__(self, live: LiveStep, graph: Any, parent: "_Graph | None") -> None:
        super().__init__(live)
        self.nodes = graph.nodes
        self.plumbing = _plumbing_in(graph.nodes)
        self.parent = parent
        self.reached = _reached.setdefault(live.run, set())
        self.loop: Any = None
        self.invoked: Any = None
        """The graph, until its `invoke` has opened the stream."""
        self._input: str | None = None
        live.context = otel_context.set_value(_GRAPH_KEY, self, live.context)

    def keep_input(self, input: Any) -> None:
        """It goes on the step at the end. Nodes get values from code as well as from the input,
        so it must not pass for all that the agent was told."""
        copy = Step(StepKind.AGENT, "")
        record_input(copy, states.request_in(input))
        self._input = copy.input

    def ending(self, error: BaseException | None) -> BaseException | None:
        step, root = self.step, self.live.run.root
        loop, self.loop = self.loop, None
        step.input = self._input
        if step.interruption == _PAUSED and isinstance(error, GeneratorExit):
            error = None  # Applications often stop reading at the interrupt.
        elif error is not None:
            step.interruption = None
        elif loop and not step.interruption:
            answer = states.answer_in(loop.output, with_results=not self.live.run.private)
            if answer is not None:
                record_output(step, answer)
        # An agent that is written round the graph is waiting too, until it resumes the graph.
        if self.parent is None and root.interruption in (None, _PAUSED):
            root.interruption = step.interruption
        return super().ending(error)


def _enter_loop(wrapped: Any, loop: Any, args: Any, kwargs: Any) -> Any:
    entered = wrapped(*args, **kwargs)
    _resume(loop)
    return entered


async def _enter_async_loop(wrapped: Any, loop: Any, args: Any, kwargs: Any) -> Any:
    entered = await wrapped(*args, **kwargs)
    _resume(loop)
    return entered


def _resume(loop: Any) -> None:
    """The loop has loaded its checkpoint, and no node has run yet."""
    with guard:
        graph = _current_graph()
        if graph is None or not graph.live.run.policy:
            return
        run = graph.live.run
        thread = _saved_thread(loop)
        if pick(bool, loop.config, "configurable", _RESUMING):
            messages = states.saved_messages(loop.channels, loop.checkpoint_pending_writes)
            if thread and not _paused_here(loop, run.last_checkpoint(thread)):
                run.take_over([] if states.is_shortened(loop.channels) else messages)
            run.resume(graph.step, messages)
        if thread:
            # An application may resume before it closes the stream that paused.
            run.note_checkpoint(thread, _STILL_RUNNING)


def _saved_thread(loop: Any) -> str | None:
    """The thread of an outermost graph that saves checkpoints."""
    if loop.is_nested or loop.checkpointer is None:
        return None
    return str(pick(object, loop.config, "configurable", "thread_id"))


def _paused_here(loop: Any, last_seen: str | None) -> bool:
    if loop.checkpoint_metadata.get("source") in ("update", "fork"):
        return last_seen is not None  # An edit of the state makes a checkpoint, and runs no node.
    return last_seen in (_STILL_RUNNING, loop.checkpoint["id"])


def _exit_loop(wrapped: Any, loop: Any, args: Any, kwargs: Any) -> Any:
    """The loop has the final state, whatever was streamed, and swallows the graph's interrupt."""
    with guard:
        if graph := _current_graph():
            graph.loop = loop
            if isinstance(args[1], GraphInterrupt) or loop.status.startswith("interrupt"):
                graph.step.interruption = _PAUSED
            if graph.live.run.policy and (thread := _saved_thread(loop)):
                graph.live.run.note_checkpoint(thread, loop.checkpoint["id"])
    return wrapped(*args, **kwargs)


def _run_node(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    node = _begin_node(*args, **kwargs)
    if not isinstance(node, _Plumbing):
        return run_call(node, wrapped, args, kwargs)
    try:
        return wrapped(*args, **kwargs)
    except BaseException as error:
        node.raised(error)
        raise


async def _run_async_node(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    node = _begin_node(*args, **kwargs)
    if not isinstance(node, _Plumbing):
        return await await_call(node, wrapped, args, kwargs)
    try:
        return await wrapped(*args, **kwargs)
    except BaseException as error:
        node.raised(error)
        raise


def _begin_node(task: Any, *_: Any, **__: Any) -> "_Node | _Plumbing | None":
    with guard:
        graph = _current_graph()
        if graph and task.name != "__start__":
            graph.reached.add(task.name)
            if task.name in graph.plumbing:
                return _Plumbing(task.name, graph)
            if live := start(Step(StepKind.OTHER, task.name, operation=_NODE)):
                return _Node(live, graph)
    admit(None)  # A halted run also stops the nodes that have no step.
    return None


class _Plumbing:
    """A running node that has no step unless it raises."""

    def __init__(self, name: str, graph: _Graph) -> None:
        self._name = name
        self._graph = graph
        self._start = graph.live.run.runtime.clock()

    def raised(self, error: BaseException) -> None:
        graph = self._graph
        # A node that is cancelled or collected may outlive its graph, and must start no new run.
        if isinstance(error, ParentCommand) or not graph.live.run.is_open:
            return
        step = Step(StepKind.OTHER, self._name, operation=_NODE, start=self._start)
        if live := start(step, graph.live.context):
            _Node(live, graph).__exit__(None, error, None)


class _Node(_Part):
    def __init__(self, live: LiveStep, graph: _Graph) -> None:
        super().__init__(live)
        self._graph = graph

    def ending(self, error: BaseException | None) -> BaseException | None:
        if isinstance(error, GraphInterrupt):
            self._graph.step.interruption = _PAUSED
        return super().ending(error)


def _write(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    """Sees what a node returned, which nothing else does when the node is streamed."""
    try:
        result = getattr(args[1][0], "value", None) if len(args) > 1 and args[1] else None
        results = result if isinstance(result, (list, tuple)) else (result,)
        for item in results:
            if isinstance(item, Command) and item.goto:
                _follow_commands(results, args[0])
                break
    except Exception as fault:
        guard.handle(fault)
    return wrapped(*args, **kwargs)


def _follow_commands(results: Iterable[Any], config: Any) -> None:
    if graph := _current_graph():
        source = pick(str, config, "metadata", "langgraph_node")
        for target in dict.fromkeys(_targets(results, graph, source)):
            _hand_off(target, graph)


def _targets(results: Iterable[Any], graph: _Graph, source: str | None) -> Iterator[str]:
    """Only declared nodes, since a target may be a model's own words."""
    for command in results:
        # A command for the parent comes by again there, with the parent's name in it.
        if not isinstance(command, Command) or command.graph not in (None, Command.PARENT):
            continue
        owner = graph.parent if command.graph else graph
        for goto in command.goto if isinstance(command.goto, list | tuple) else [command.goto]:
            target: Any = getattr(goto, "node", goto)
            if owner and target in owner.nodes and (command.graph or target != source):
                yield target


def _hand_off(target: str, graph: _Graph) -> None:
    """Supervisors and reviews come back to a node by design, which is no ping-pong."""
    mode = "return_to_caller" if target in graph.reached else "pass_control"
    graph.reached.add(target)
    if live := start(Step(StepKind.HANDOFF, target, transfer_mode=mode)):
        live.end()
