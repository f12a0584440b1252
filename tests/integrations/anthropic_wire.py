"""What Anthropic's server would send, and the real clients on a transport that sends it."""

import base64
import itertools
import json
import struct
import zlib

import anthropic
from anthropic import _base_client

from tests.integrations import openai_wire
from tests.integrations.openai_wire import SCHEMA, STALL

httpx = getattr(_base_client, "httpx2", None) or _base_client.httpx

MODEL = "claude-haiku-4-5"
REQUEST = {"model": MODEL, "max_tokens": 100, "messages": openai_wire.QUESTION}
TOOLS = [{"name": "get_order", "input_schema": SCHEMA}]
CLIENTS = [anthropic.Anthropic, anthropic.AsyncAnthropic]
_ids = itertools.count(1)


def use(name="get_order", arguments=None, id="toolu_1"):
    arguments = {"order_id": "A-1001"} if arguments is None else arguments
    return {"type": "tool_use", "id": id, "name": name, "input": arguments}


def result(content, id="toolu_1", **more):
    return {"type": "tool_result", "tool_use_id": id, "content": content} | more


def message(*content, stop=None, **usage):
    blocks = [{"type": "text", "text": b} if isinstance(b, str) else b for b in content]
    calls = any(block["type"] == "tool_use" for block in blocks)
    return {
        "id": f"msg_{next(_ids)}",
        "type": "message",
        "role": "assistant",
        "model": f"{MODEL}-20251001",
        "content": blocks,
        "stop_reason": stop or ("tool_use" if calls else "end_turn"),
        "stop_sequence": None,
        "usage": {"input_tokens": 10, "output_tokens": 5} | usage,
    }


def events(whole):
    usage = whole["usage"]
    begun = whole | {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    ending = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    totals = {"input_tokens": None, "output_tokens": usage["output_tokens"]}
    return [
        {"type": "message_start", "message": begun},
        *(e | {"index": i} for i, block in enumerate(whole["content"]) for e in _events_of(block)),
        {"type": "message_delta", "delta": ending, "usage": totals},
        {"type": "message_stop"},
    ]


def _events_of(block):
    kind = block["type"]
    if "input" in block:
        empty, text, key = {"input": {}}, json.dumps(block["input"]), "partial_json"
        kind = "input_json"
    else:
        empty, text, key = {kind: ""} if kind in block else {}, block.get(kind), kind
    yield {"type": "content_block_start", "content_block": block | empty}
    for half in openai_wire._halves(text):
        yield {"type": "content_block_delta", "delta": {"type": f"{kind}_delta", key: half}}
    yield {"type": "content_block_stop"}


def sse(event):
    if not isinstance(event, dict):
        return event
    return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()


def frame(event=None, exception=None):
    """An event, or an exception's message, in AWS's event stream encoding."""
    headers = {":message-type": "event", ":event-type": "chunk"}
    payload = {"bytes": base64.b64encode(json.dumps(event).encode()).decode()}
    if exception:
        headers = {":message-type": "exception", ":exception-type": "throttlingException"}
        payload = {"message": exception}
    head = b"".join(
        bytes([len(key)]) + key.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for key, value in headers.items()
    )
    body = json.dumps(payload).encode()
    data = struct.pack(">II", 16 + len(head) + len(body), len(head))
    data += struct.pack(">I", zlib.crc32(data)) + head + body
    return data + struct.pack(">I", zlib.crc32(data))


class Body(openai_wire.Body, httpx.SyncByteStream, httpx.AsyncByteStream):
    """The two clients may be built on different versions of httpx."""


class Server(openai_wire.Server):
    def __call__(self, request):
        self.requests.append(request)
        reply = self.replies.pop(0)
        if reply is STALL:
            return self.stall()
        if isinstance(reply, httpx.Response):
            return reply
        streamed = isinstance(reply, list)
        headers = {"content-type": "text/event-stream" if streamed else "application/json"}
        pieces = list(map(sse, reply)) if streamed else [json.dumps(reply).encode()]
        return httpx.Response(200, headers=headers, stream=Body(self, pieces))

    def client(self, kind=anthropic.Anthropic, **options):
        is_async = issubclass(kind, _base_client.AsyncAPIClient)
        transport = httpx.MockTransport(self)
        http = (httpx.AsyncClient if is_async else httpx.Client)(transport=transport)
        # Given credentials keep the cloud clients from looking for real ones.
        if "Bedrock" in kind.__name__:
            login = {"api_key": "unused", "aws_region": "test"}
        elif "Vertex" in kind.__name__:
            login = {"access_token": "unused", "project_id": "shop", "region": "test"}
        else:
            login = {"api_key": "unused"}
        defaults = {"base_url": "https://model.test", "max_retries": 0, "http_client": http}
        return kind(**defaults | login | options)

    def async_client(self, **options):
        return self.client(anthropic.AsyncAnthropic, **options)
