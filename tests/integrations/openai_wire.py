"""What OpenAI's server would send, and the real clients on a transport that sends it."""

import asyncio
import itertools
import json

import openai
from openai import _base_client

httpx = getattr(_base_client, "httpx2", None) or _base_client.httpx

MODEL = "gpt-4o-mini"
QUESTION = [{"role": "user", "content": "Where are orders A-1001 and A-1002?"}]
SCHEMA = {
    "type": "object",
    "properties": {"order_id": {"type": "string"}},
    "required": ["order_id"],
}
TOOLS = [{"type": "function", "function": {"name": "get_order", "parameters": SCHEMA}}]
FLAT_TOOLS = [{"type": "function", "name": "get_order", "parameters": SCHEMA}]
_ids = itertools.count(1)


def call(order_id="A-1001", id="call_1", name="get_order"):
    function = {"name": name, "arguments": json.dumps({"order_id": order_id})}
    return {"id": id, "type": "function", "function": function}


def result(id="call_1", content='{"state": "shipped"}'):
    return {"role": "tool", "tool_call_id": id, "content": content}


def completion(text=None, *calls, finish=None):
    message = {"role": "assistant", "content": text} | ({"tool_calls": calls} if calls else {})
    finish = finish or ("tool_calls" if calls else "stop")
    return {
        "id": f"chatcmpl-{next(_ids)}",
        "object": "chat.completion",
        "created": 1,
        "model": f"{MODEL}-2024",
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15},
    }


def chunk(delta=None, finish=None, index=0, **more):
    choices = [] if delta is None else [{"index": index, "delta": delta, "finish_reason": finish}]
    head = {"id": "chatcmpl-0", "object": "chat.completion.chunk", "created": 1}
    return head | {"model": f"{MODEL}-2024", "choices": choices} | more


def chunks(text=None, *calls):
    events = [chunk({"role": "assistant", "content": half}) for half in _halves(text)]
    for index, whole in enumerate(calls):
        opening = whole | {"index": index, "function": whole["function"] | {"arguments": ""}}
        events.append(chunk({"role": "assistant", "tool_calls": [opening]}))
        for half in _halves(whole["function"]["arguments"]):
            piece = {"index": index, "function": {"arguments": half}}
            events.append(chunk({"tool_calls": [piece]}))
    finish = chunk({}, "tool_calls" if calls else "stop")
    return [*events, finish, chunk(usage=completion()["usage"]), "[DONE]"]


def _halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]] if text else []


def response(text=None, *calls, **more):
    part = {"type": "output_text", "text": text, "annotations": []}
    message = {"type": "message", "id": "msg_1", "role": "assistant", "content": [part]}
    output = [message | {"status": "completed"}] if text else []
    output += [{"type": "function_call", "call_id": c["id"], **c["function"]} for c in calls]
    head = {"id": f"resp_{next(_ids)}", "object": "response", "model": f"{MODEL}-2024"}
    head |= {"created_at": 1, "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    usage["input_tokens_details"] = {"cached_tokens": 0, "cache_write_tokens": 0}
    usage["output_tokens_details"] = {"reasoning_tokens": 0}
    return head | {"status": "completed", "output": output, "usage": usage} | more


def response_events(text):
    done = response(text)
    (item,) = done["output"]
    begun = done | {"status": "in_progress", "output": [], "usage": None}
    place = {"item_id": "msg_1", "output_index": 0, "content_index": 0}
    events = [
        {"type": "response.created", "response": begun},
        {"type": "response.output_item.added", "output_index": 0, "item": item | {"content": []}},
        {"type": "response.content_part.added", "part": item["content"][0] | {"text": ""}} | place,
        *(
            {"type": "response.output_text.delta", "delta": half, "logprobs": []} | place
            for half in _halves(text)
        ),
        {"type": "response.completed", "response": done},
    ]
    return [event | {"sequence_number": number} for number, event in enumerate(events)]


STALL = object()


class Body(httpx.SyncByteStream, httpx.AsyncByteStream):
    """Gives one piece for each read, as a network would."""

    def __init__(self, server, pieces):
        self.server, self.pieces = server, pieces

    def __iter__(self):
        for piece in self.pieces:
            if isinstance(piece, Exception):
                raise piece
            self.server.reads += 1
            if isinstance(piece, dict | str):
                piece = f"data: {piece if piece == '[DONE]' else json.dumps(piece)}\n\n".encode()
            yield piece

    async def __aiter__(self):
        for piece in self:
            await (self.server.stall() if piece is STALL else asyncio.sleep(0))
            yield piece


class Server:
    """Sends its replies in order: a dictionary as JSON, a list as a stream of events."""

    def __init__(self, *replies):
        self.replies, self.requests, self.reads = list(replies), [], 0
        self.stalled = asyncio.Event()

    async def stall(self):
        self.stalled.set()
        await asyncio.Event().wait()

    def __call__(self, request):
        self.requests.append(request)
        reply = self.replies.pop(0)
        if reply is STALL:
            return self.stall()
        if isinstance(reply, httpx.Response):
            return reply
        streamed = isinstance(reply, list)
        headers = {"content-type": "text/event-stream" if streamed else "application/json"}
        pieces = reply if streamed else [half.encode() for half in _halves(json.dumps(reply))]
        return httpx.Response(200, headers=headers, stream=Body(self, pieces))

    def client(self, kind=openai.OpenAI, **options):
        is_async = issubclass(kind, openai.AsyncOpenAI)
        http = (httpx.AsyncClient if is_async else httpx.Client)(
            transport=httpx.MockTransport(self)
        )
        defaults = {"api_key": "unused", "max_retries": 0, "http_client": http}
        address = {} if "azure_endpoint" in options else {"base_url": "https://model.test/v1"}
        return kind(**defaults | address | options)

    def async_client(self, **options):
        return self.client(openai.AsyncOpenAI, **options)


def parts(span, side="output"):
    """The parts of the last captured message."""
    return json.loads(span.attributes[f"gen_ai.{side}.messages"])[-1]["parts"]


def text_of(span):
    return "".join(part["content"] for part in parts(span) if part["type"] == "text")


def helpers(client):
    """Older clients keep `parse` and `stream` under `beta`."""
    completions = client.chat.completions
    return completions if hasattr(completions, "parse") else client.beta.chat.completions
