"""A stand-in for a model: an OpenAI-compatible server on loopback that replies from a script.

Run it to get a base URL, or use `with serve() as base_url:`.
"""

import json
import os
import sys
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LOOK_UP = ("get_order", {"order_id": "A-1001"})
REFUND = ("refund", {"order_id": "A-1001", "amount": 59.9})

# A customer's question, then the model's replies in order: tool calls, and at last an answer.
SCENARIOS = {
    "healthy": [
        "My kettle arrived broken. Please refund order A-1001.",
        LOOK_UP,
        REFUND,
        "I have refunded 59.90 for order A-1001.",
    ],
    "invented-id": [
        "The kettle from order A-1001 is broken. Please refund it.",
        LOOK_UP,
        ("refund", {"order_id": "A-7342", "amount": 59.9}),
        "Sorry, I could not refund the order.",
    ],
    "loop": [
        "Where is my order A-9999?",
        *[("get_order", {"order_id": "A-9999"})] * 3,
        "Sorry, I could not find order A-9999.",
    ],
    "false-success": [
        "Please refund my lamp, order A-1002.",
        ("get_order", {"order_id": "A-1002"}),
        ("refund", {"order_id": "A-1002", "amount": 24.5}),
        "Your refund has been processed successfully.",
    ],
    "unknown-tool": [
        "Please send a new kettle for order A-1001.",
        LOOK_UP,
        ("send_replacement", {"order_id": "A-1001"}),
        "Sorry, I cannot send a replacement.",
    ],
    "skipped-step": [
        "Refund 59.90 for order A-1001, quickly please.",
        REFUND,
        "I have refunded 59.90 for order A-1001.",
    ],
}
GENERIC_REPLY = "Hello! This reply comes from a scripted model."


def next_message(messages):
    asked = max((i for i, m in enumerate(messages) if m["role"] == "user"), default=0)
    turn = sum(message["role"] == "assistant" for message in messages[asked:])
    scripts = [s[1:] for s in SCENARIOS.values() if s[0] == messages[asked].get("content")]
    reply = scripts[0][turn] if scripts and turn < len(scripts[0]) else GENERIC_REPLY
    if isinstance(reply, str):
        return {"role": "assistant", "content": reply}
    function = {"name": reply[0], "arguments": json.dumps(reply[1])}
    call = {"id": f"call_{uuid.uuid4().hex[:12]}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def chat(request):
    message = next_message(request["messages"])
    choice = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
    # About four characters make a token.
    read, wrote = len(json.dumps(request)) // 4, len(json.dumps(message)) // 4
    usage = {"prompt_tokens": read, "completion_tokens": wrote, "total_tokens": read + wrote}
    head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": 0, "model": "scripted", "usage": usage}
    if not request.get("stream"):
        return head | {"object": "chat.completion", "choices": [choice | {"message": message}]}
    for index, call in enumerate(message.get("tool_calls", ())):
        call["index"] = index
    return [head | {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}]


def responses(request):
    part = {"type": "output_text", "text": GENERIC_REPLY, "annotations": []}
    item = {"type": "message", "id": "msg_1", "role": "assistant", "content": [part]}
    response = {"id": f"resp_{uuid.uuid4().hex}", "object": "response", "model": "scripted"}
    done = response | {"status": "completed", "output": [item]}
    if not request.get("stream"):
        return done
    place = {"item_id": "msg_1", "output_index": 0, "content_index": 0}
    return [
        {"type": "response.created", "response": response | {"output": []}},
        {"type": "response.output_item.added", "item": item | {"content": []}, "output_index": 0},
        {"type": "response.content_part.added", "part": part | {"text": ""}} | place,
        {"type": "response.output_text.delta", "delta": GENERIC_REPLY, "logprobs": []} | place,
        {"type": "response.completed", "response": done},
    ]


def embeddings(request):
    count = len(request["input"]) if isinstance(request["input"], list) else 1
    data = [{"object": "embedding", "index": i, "embedding": [0.6, 0.8]} for i in range(count)]
    return {"object": "list", "model": "scripted", "data": data}


ENDPOINTS = {"/v1/chat/completions": chat, "/v1/responses": responses, "/v1/embeddings": embeddings}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path not in ENDPOINTS:
            self.send_error(404, f"The scripted model serves only {', '.join(ENDPOINTS)}")
            return
        reply = ENDPOINTS[self.path](request)
        streamed = isinstance(reply, list)
        events = (f"data: {json.dumps(event)}\n\n" for event in reply)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
        self.end_headers()
        self.wfile.write(("".join(events) if streamed else json.dumps(reply)).encode())

    def log_message(self, *_):
        pass


@contextmanager
def serve():
    """Yields the base URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


@contextmanager
def endpoint():
    """Yields the options for `OpenAI()`: none when the OPENAI_* variables name an endpoint."""
    if os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_KEY"):
        yield {}
        return
    print("Using a scripted local model. Set OPENAI_API_KEY for a real one.", file=sys.stderr)
    with serve() as base_url:
        yield {"base_url": base_url, "api_key": "unused"}


def chosen_question():
    """The question of the scenario that the command line names."""
    scenario = sys.argv[1] if len(sys.argv) > 1 else "healthy"
    if scenario not in SCENARIOS:
        sys.exit(f"There is no scenario {scenario!r}. There are: {', '.join(SCENARIOS)}")
    return SCENARIOS[scenario][0]


if __name__ == "__main__":
    with serve() as url:
        print(url, flush=True)
        threading.Event().wait()
