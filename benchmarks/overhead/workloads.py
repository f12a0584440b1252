"""What the application does. Only the model is scripted, and every call has content of its own."""

import itertools
import json
import random
from collections import deque
from importlib import import_module

import openai
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langchain_core.utils.function_calling import convert_to_openai_tool

from benchmarks.overhead.plan import MARKER

# The client is built on httpx or on httpx2, by its version.
httpx = import_module(openai.DefaultHttpxClient.__mro__[1].__module__.partition(".")[0])

MODEL = "gpt-4o-mini"
WORDS = """the a of to and in is it for on with was that this from by at we you your our order
parcel customer warehouse delivery address courier week morning stock item box label route depot
arrives leaves holds shows needs small large blue green early late usual next first other""".split()
_random = random.Random(0)
_serial = itertools.count(10_000)


def prose(words):
    return " ".join(_random.choices(WORDS, k=words)).capitalize() + "."


def order_id():
    return f"ORD-{next(_serial)}"


def order(identifier):
    return {
        "order_id": identifier,
        "status": "shipped",
        "total": _random.randrange(500, 20_000) / 100,
        "items": _random.randrange(1, 9),
        "note": f"{MARKER} {prose(8)}",
    }


def tool_workload(decorate, make_result):
    results = {}

    @decorate
    def get_order(order_id: str, detailed: bool = False):
        """Look up an order."""
        return results.pop(order_id)

    def prepare():
        identifier = order_id()
        results[identifier] = make_result(identifier)
        return identifier

    return prepare, lambda identifier: get_order(identifier, detailed=True)


def small_tool(contender, _):
    return tool_workload(contender.tool, lambda id: {"order_id": id, "status": MARKER})


def orders(identifier, size):
    return [order(identifier), *(order(order_id()) for _ in range(70 * size))]


def large_dict(contender, size):
    return tool_workload(contender.tool, lambda id: {"orders": orders(id, size)})


def page(identifier, size):
    return f"{MARKER} {identifier} {prose(2000 * size)}"[: 10_240 * size]


def large_string(contender, size):
    return tool_workload(contender.tool, lambda id: page(id, size))


def openai_client(respond):
    http = httpx.Client(transport=httpx.MockTransport(lambda _: respond()))
    return openai.OpenAI(api_key="none", base_url="http://127.0.0.1/v1", http_client=http)


def _envelope(kind, choices, **more):
    fields = {"id": "chatcmpl-1", "object": kind, "created": 1, "model": MODEL, "choices": choices}
    return json.dumps(fields | more).encode()


_USAGE = {"prompt_tokens": 120, "completion_tokens": 30, "total_tokens": 150}
SYSTEM = {"role": "system", "content": f"You help the customers of a shop. {prose(30)}"}


def question():
    return {"role": "user", "content": f"Where is {order_id()}? {MARKER} {prose(15)}"}


def _chat_workload(make_messages, **options):
    replies = deque()
    headers = {"content-type": "application/json"}
    client = openai_client(lambda: httpx.Response(200, content=replies.popleft(), headers=headers))

    def prepare():
        message = {"role": "assistant", "content": prose(30)}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        replies.append(_envelope("chat.completion", [choice], usage=_USAGE))
        return make_messages()

    def call(messages):
        client.chat.completions.create(model=MODEL, messages=messages, **options)

    return prepare, call


def short_chat(*_):
    return _chat_workload(lambda: [SYSTEM, question()])


def _definition(name):
    properties = {
        "order_id": {"type": "string", "description": prose(6)},
        "limit": {"type": "integer", "description": prose(6)},
    }
    parameters = {"type": "object", "properties": properties, "required": ["order_id"]}
    function = {"name": name, "description": prose(15), "parameters": parameters}
    return {"type": "function", "function": function}


def _turn():
    asked = question()
    identifier = asked["content"].split()[2].rstrip("?")
    function = {"name": "get_order", "arguments": json.dumps({"order_id": identifier})}
    call = {"id": f"call_{identifier}", "type": "function", "function": function}
    return [
        asked,
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": json.dumps(order(identifier))},
        {"role": "assistant", "content": prose(30)},
    ]


def definitions(size):
    nouns = "order parcel customer address invoice".split()
    names = [f"{verb}_{noun}" for verb in ("get", "list", "find", "update") for noun in nouns]
    return [_definition(f"{name}{copy or ''}") for copy in range(size) for name in names]


def window(size, new_turns=1, convert=list):
    """Makes histories of 40 messages for each unit of `size`, each `new_turns` on from the last."""
    greeting = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": prose(9)}]
    length = 10 * size - 1
    turns = deque((convert(_turn()) for _ in range(length)), maxlen=length)

    def messages():
        turns.extend(convert(_turn()) for _ in range(new_turns))
        return [*convert([SYSTEM, *greeting]), *itertools.chain(*turns), question()]

    return messages


def long_chat(_, size):
    """A window of 40 messages that moves on by one turn with each call."""
    return _chat_workload(window(size), tools=definitions(size))


def unseen_chat(*_):
    """The same with a history that this process has never seen."""
    return _chat_workload(window(1, new_turns=9), tools=definitions(1))


def stream(_, size):
    bodies = deque()
    headers = {"content-type": "text/event-stream"}
    client = openai_client(
        lambda: httpx.Response(200, content=iter(bodies.popleft()), headers=headers)
    )

    def prepare():
        words = prose(200 * size - 3).split()
        deltas = [{"role": "assistant"}, *({"content": f"{word} "} for word in words), {}]
        choices = [{"index": 0, "delta": d, "finish_reason": None if d else "stop"} for d in deltas]
        events = [_envelope("chat.completion.chunk", [choice]) for choice in choices]
        events += [_envelope("chat.completion.chunk", [], usage=_USAGE), b"[DONE]"]
        bodies.append([b"data: %s\n\n" % event for event in events])
        return [SYSTEM, question()]

    def call(messages):
        options = {"stream": True, "stream_options": {"include_usage": True}}
        for _ in client.chat.completions.create(model=MODEL, messages=messages, **options):
            pass

    return prepare, call


def agent(contender, size):
    replies, results = deque(), {}

    class ScriptedModel(BaseChatModel):
        model_name: str = MODEL
        _llm_type = property(lambda _: "scripted")

        def bind_tools(self, tools, **_):
            return self.bind(tools=list(map(convert_to_openai_tool, tools)))

        def _generate(self, messages, stop=None, run_manager=None, **_):
            return ChatResult(generations=[ChatGeneration(message=replies.popleft())])

    @tool
    def get_order(order_id: str) -> dict:
        """Look up an order."""
        return results.pop(order_id)

    graph = create_agent(ScriptedModel(), [get_order], system_prompt=SYSTEM["content"])

    def reply(text, calls, reason):
        usage = {"input_tokens": 120, "output_tokens": 30, "total_tokens": 150}
        details = {"model_name": MODEL, "finish_reason": reason}
        return AIMessage(text, tool_calls=calls, usage_metadata=usage, response_metadata=details)

    def prepare():
        ids = [order_id() for _ in range(5 * size)]
        for id in ids:
            results[id] = order(id)
            call = {"id": f"call_{id}", "name": "get_order", "args": {"order_id": id}}
            replies.append(reply("", [call], "tool_calls"))
        replies.append(reply(f"All of them are on their way: {', '.join(ids)}.", [], "stop"))
        return {"messages": [{"role": "user", "content": f"Where are {', '.join(ids)}?"}]}

    return prepare, lambda state: graph.invoke(state, contender.langchain_config())
