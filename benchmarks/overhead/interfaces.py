"""The ways into agentotel that the comparison with the peers leaves out. Each takes a size."""

import asyncio
import json
from collections import deque
from contextlib import nullcontext
from dataclasses import make_dataclass
from importlib import import_module

import agents
import anthropic
import openai
from mcp import ClientSession
from mcp.server.mcpserver import MCPServer
from mcp.shared.memory import create_client_server_memory_streams

from benchmarks.overhead import workloads
from benchmarks.overhead.plan import MARKER
from benchmarks.overhead.workloads import MODEL, order, order_id, prose, tool_workload

# Or the Agents SDK would post its own traces to OpenAI.
agents.set_tracing_disabled(True)
agents.set_trace_processors([])

_CLAUDE = {"model": "claude-haiku-4-5", "max_tokens": 100}
_run = asyncio.new_event_loop().run_until_complete


def _note(identifier, size):
    return f"{MARKER} {identifier} {prose(200 * size)}"


def dataclasses(contender, size):
    record = make_dataclass("Order", order(""))
    return tool_workload(
        contender.tool, lambda id: [record(**each) for each in workloads.orders(id, size)]
    )


def foreign_text(contender, size):
    return tool_workload(contender.tool, lambda id: workloads.page(id, size).replace("o", "ø"))


def suspect_dict(contender, size):
    return tool_workload(
        contender.tool, lambda id: {"orders": workloads.orders(id, size), "access_token": id}
    )


def coroutine(contender, size):
    @contender.tool
    async def read_note(note: str):
        return note

    return lambda: _note(order_id(), size), lambda note: _run(read_note(note))


def block(contender, size):
    def call(note):
        if contender.sdk:
            with contender.sdk.tool("read_note", input={"page": 1}) as step:
                step.record(output=note)

    return lambda: _note(order_id(), size), call


def _words(size):
    return lambda: [MARKER, *prose(100 * size - 1).split()]


def generator(contender, size):
    @contender.tool
    def read_words(supply):
        yield from supply()

    return _words(size), lambda words: list(read_words(lambda: words))


def async_generator(contender, size):
    @contender.tool
    async def read_words(supply):
        for word in supply():
            yield word

    async def call(words):
        return [word async for word in read_words(lambda: words)]

    return _words(size), lambda words: _run(call(words))


def decorated_agent(contender, size):
    def declare(kind, function):
        return getattr(contender.sdk, kind)(kind)(function) if contender.sdk else function

    results = {}
    get_order = contender.tool(lambda order_id: results.pop(order_id))
    plan = declare("reasoning", lambda: "Look each order up.")
    search = declare("retrieval", lambda query: ["Parcels arrive within a week."])
    check = declare("policy_check", lambda: True)

    def support(ids):
        plan(), search("delivery"), check()
        for id in ids.split():
            get_order(id)
        return "All of them are on their way."

    def prepare():
        results.update(new := {id: order(id) for id in (order_id() for _ in range(5 * size))})
        return " ".join(new)

    return prepare, declare("agent", support)


def failing_agent(contender, size):
    """The refund is declined, and the agent says that it was made."""
    results = {}
    get_order = contender.tool(lambda order_id: results.pop(order_id))

    @contender.tool
    def refund(order_id: str):
        return {"error": "The card has expired."}

    def support(request):
        ids = request.split()[1:]
        for id in ids:
            get_order(id)
        refund(ids[-1])
        return "I have refunded your order."

    def prepare():
        results.update(new := {id: order(id) for id in (order_id() for _ in range(5 * size - 1))})
        return f"Refund {' '.join(new)}"

    return prepare, contender.sdk.agent(support) if contender.sdk else support


def model_call(contender, size):
    tools, reply = workloads.definitions(size), prose(30)

    def call(messages):
        sdk = contender.sdk
        with sdk.model_call(MODEL, messages=messages, tools=tools) if sdk else nullcontext() as it:
            if it:
                it.record(reply, finish_reason="stop", input_tokens=120, output_tokens=30)

    return workloads.window(size), call


def _client(kind, replies, media_type="application/json"):
    """A real client, whose server gives the `replies` in turn."""
    library = import_module(kind.__module__.partition(".")[0])
    is_async = kind.__name__.startswith("Async")
    http = library.DefaultAsyncHttpxClient if is_async else library.DefaultHttpxClient
    httpx = import_module(http.__mro__[1].__module__.partition(".")[0])

    def respond(_):
        return httpx.Response(200, content=replies.popleft(), headers={"content-type": media_type})

    transport = httpx.MockTransport(respond)
    return kind(api_key="none", base_url="http://127.0.0.1", http_client=http(transport=transport))


def _response(item):
    usage = {"input_tokens": 120, "output_tokens": 30, "total_tokens": 150}
    head = {"id": f"resp_{order_id()}", "object": "response", "model": MODEL, "status": "completed"}
    return json.dumps(head | {"output": [item], "usage": usage}).encode()


def _answer(text):
    part = {"type": "output_text", "text": text, "annotations": []}
    head = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
    return _response(head | {"content": [part]})


def _as_item(message):
    if message["role"] == "tool":
        result = {"call_id": message["tool_call_id"], "output": message["content"]}
        return {"type": "function_call_output"} | result
    for call in message.get("tool_calls", ()):
        return {"type": "function_call", "call_id": call["id"]} | call["function"]
    return message


def responses(_, size):
    replies = deque()
    client = _client(openai.OpenAI, replies)
    tools = [{"type": "function"} | tool["function"] for tool in workloads.definitions(size)]
    history = workloads.window(size, convert=lambda messages: list(map(_as_item, messages)))

    def prepare():
        replies.append(_answer(prose(30)))
        return history()

    return prepare, lambda items: client.responses.create(model=MODEL, input=items, tools=tools)


def _as_blocks(message):
    if message["role"] == "tool":
        result = {"tool_use_id": message["tool_call_id"], "content": message["content"]}
        return {"role": "user", "content": [{"type": "tool_result"} | result]}
    for call in message.get("tool_calls", ()):
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        use = {"type": "tool_use", "id": call["id"], "name": name, "input": arguments}
        return {"role": "assistant", "content": [use]}
    return message


def _claude_message(content, reason):
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": _CLAUDE["model"]}
    usage = {"input_tokens": 120, "output_tokens": 30}
    return head | {"content": content, "stop_reason": reason, "usage": usage}


def anthropic_chat(_, size):
    replies = deque()
    client = _client(anthropic.Anthropic, replies)
    functions = [tool["function"] for tool in workloads.definitions(size)]
    tools = [{"input_schema": each.pop("parameters")} | each for each in functions]
    history = workloads.window(size, convert=lambda messages: list(map(_as_blocks, messages)))

    def prepare():
        reply = _claude_message([{"type": "text", "text": prose(30)}], "end_turn")
        replies.append(json.dumps(reply).encode())
        return history()

    def call(messages):
        system, *rest = messages
        client.messages.create(**_CLAUDE, system=system["content"], messages=rest, tools=tools)

    return prepare, call


def async_stream(_, size):
    bodies = deque()
    client = _client(anthropic.AsyncAnthropic, bodies, "text/event-stream")

    async def body(chunks):
        for chunk in chunks:
            yield chunk

    def prepare():
        deltas = ({"type": "text_delta", "text": word} for word in prose(200 * size).split())
        ending = {"delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 30}}
        events = [
            ("message_start", {"message": _claude_message([], None)}),
            ("content_block_start", {"index": 0, "content_block": {"type": "text", "text": ""}}),
            *(("content_block_delta", {"index": 0, "delta": delta}) for delta in deltas),
            ("message_delta", ending),
            ("message_stop", {}),
        ]
        lines = (f"event: {kind}\ndata: {json.dumps({'type': kind} | e)}\n\n" for kind, e in events)
        bodies.append(body(list(map(str.encode, lines))))
        return [workloads.question()]

    async def call(messages):
        async for _ in await client.messages.create(**_CLAUDE, messages=messages, stream=True):
            pass

    return prepare, lambda messages: _run(call(messages))


def agents_sdk(_, size):
    replies, results = deque(), {}

    @agents.function_tool
    async def get_order(order_id: str) -> str:
        """Look up an order."""
        return json.dumps(results.pop(order_id))

    model = agents.OpenAIResponsesModel(MODEL, _client(openai.AsyncOpenAI, replies))
    support = agents.Agent("support", instructions=prose(30), model=model, tools=[get_order])

    def prepare():
        ids = [order_id() for _ in range(5 * size)]
        for id in ids:
            results[id] = order(id)
            call = {"type": "function_call", "call_id": f"call_{id}", "name": "get_order"}
            replies.append(_response(call | {"arguments": json.dumps({"order_id": id})}))
        replies.append(_answer("All of them are on their way."))
        return f"Where are {', '.join(ids)}?"

    return prepare, lambda question: _run(agents.Runner.run(support, question, max_turns=100))


def mcp_call(_, size):
    server, notes = MCPServer("shop", log_level="CRITICAL"), {}

    @server.tool()
    async def read_note(order_id: str) -> str:
        return notes.pop(order_id)

    async def serve(connected):
        low = server._lowlevel_server
        async with create_client_server_memory_streams() as (near, far), asyncio.TaskGroup() as g:
            g.create_task(low.run(*far, low.create_initialization_options()))
            async with ClientSession(*near) as session:
                await session.initialize()
                await session.list_tools()
                connected.set_result(session)
                await asyncio.Future()

    async def connect():
        connected = asyncio.Future()
        return asyncio.create_task(serve(connected)), await connected

    def prepare():
        id = order_id()
        notes[id] = _note(id, size)
        return {"order_id": id}

    connection = _run(connect())  # The task in it must stay referenced.
    return prepare, lambda arguments: _run(connection[1].call_tool("read_note", arguments))
