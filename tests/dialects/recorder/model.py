"""The scripted model gives a scenario's replies in order, on the APIs of several providers."""

import json

from aiohttp import web

from tests.dialects.recorder import bedrock_wire, gemini_wire

MODEL = "fake-model-1"
INPUT_TOKENS = 100
OUTPUT_TOKENS = 9


class ScriptedModel:
    def __init__(self, replies):
        self.replies = replies
        self.turn = 0

    def routes(self):
        return [
            web.post("/v1/chat/completions", self.chat_completions),
            web.post("/v1/responses", self.responses),
            web.post("/{path:.*}/{model}:{method:generateContent}", self.gemini),
            web.post("/{path:.*}/{model}:{method:streamGenerateContent}", self.gemini),
            web.post("/model/{model}/{method:converse(-stream)?}", self.converse),
        ]

    def next_reply(self):
        if self.turn == len(self.replies):
            raise web.HTTPBadRequest(text="The scenario has no more replies.")
        self.turn += 1
        return self.replies[self.turn - 1]

    async def chat_completions(self, request):
        asked = await request.json()
        reply = self.next_reply()
        message = chat_message(reply, self.turn)
        head = {"id": f"chatcmpl-{self.turn}", "created": 1, "model": MODEL}
        ending = {"index": 0, "finish_reason": finish_reason(reply)}
        usage = {
            "prompt_tokens": INPUT_TOKENS,
            "completion_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        }
        if not asked.get("stream"):
            choices = [ending | {"message": message}]
            body = {"object": "chat.completion", "choices": choices, "usage": usage}
            return web.json_response(head | body)
        head["object"] = "chat.completion.chunk"
        chunks = [head | {"choices": [{"index": 0, "delta": delta}]} for delta in deltas(message)]
        chunks.append(head | {"choices": [ending | {"delta": {}}]})
        if asked.get("stream_options", {}).get("include_usage"):
            chunks.append(head | {"choices": [], "usage": usage})
        return event_stream([*map(json.dumps, chunks), "[DONE]"])

    async def responses(self, request):
        asked = await request.json()
        reply = self.next_reply()
        response = {
            "id": f"resp_{self.turn}",
            "object": "response",
            "created_at": 1,
            "model": MODEL,
            "status": "completed",
            "instructions": asked.get("instructions"),
            "tools": asked.get("tools", []),
            "tool_choice": "auto",
            "parallel_tool_calls": True,
            "output": output_items(reply, self.turn),
            "usage": {
                "input_tokens": INPUT_TOKENS,
                "input_tokens_details": {"cached_tokens": 0},
                "output_tokens": OUTPUT_TOKENS,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            },
        }
        if reply.cut_off:
            response["status"] = "incomplete"
            response["incomplete_details"] = {"reason": "max_output_tokens"}
        if not asked.get("stream"):
            return web.json_response(response)
        started = response | {"status": "in_progress", "output": [], "usage": None}
        events = [
            {"type": "response.created", "sequence_number": 0, "response": started},
            {"type": f"response.{response['status']}", "sequence_number": 1, "response": response},
        ]
        return event_stream(map(json.dumps, events))

    async def gemini(self, request):
        reply = self.next_reply()
        model = request.match_info["model"]
        response = gemini_wire.response(reply, model, self.turn, INPUT_TOKENS, OUTPUT_TOKENS)
        if request.match_info["method"] == "generateContent":
            return web.json_response(response)
        return event_stream(map(json.dumps, gemini_wire.chunks(response)))

    async def converse(self, request):
        reply = self.next_reply()
        ids = [call_id(self.turn, index) for index in range(len(reply.calls))]
        response = bedrock_wire.response(reply, ids, INPUT_TOKENS, OUTPUT_TOKENS)
        if request.match_info["method"] == "converse":
            return web.json_response(response)
        body = b"".join(bedrock_wire.frame(*event) for event in bedrock_wire.events(response))
        return web.Response(body=body, content_type="application/vnd.amazon.eventstream")


def call_id(turn, index):
    return f"call_fake{turn:02}{index}"


def finish_reason(reply):
    if reply.cut_off:
        return "length"
    if reply.calls:
        return "tool_calls"
    return "stop"


def chat_message(reply, turn):
    message = {"role": "assistant", "content": reply.text}
    if reply.calls:
        message["tool_calls"] = [
            {"id": call_id(turn, index), "type": "function", "function": vars(call)}
            for index, call in enumerate(reply.calls)
        ]
    return message


def deltas(message):
    yield {"role": "assistant", "content": message["content"]}
    for index, call in enumerate(message.get("tool_calls", [])):
        yield {"tool_calls": [call | {"index": index}]}


def output_items(reply, turn):
    if not reply.calls:
        text = {"type": "output_text", "text": reply.text, "annotations": []}
        head = {"type": "message", "id": f"msg_{turn}", "status": "completed"}
        return [head | {"role": "assistant", "content": [text]}]
    return [
        {"type": "function_call", "id": f"fc_{turn}_{index}", "call_id": call_id(turn, index)}
        | vars(call)
        for index, call in enumerate(reply.calls)
    ]


def event_stream(events):
    text = "".join(f"data: {event}\n\n" for event in events)
    return web.Response(text=text, content_type="text/event-stream")
