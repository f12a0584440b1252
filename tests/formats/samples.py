"""Small recordings in each format."""

import json

TRACE = "0af7651916cd43dd8448eb211c80319c"
ROOT, CHAT = "00f067aa0ba902b7", "b7ad6b7169203331"
ORDER = {"type": "object", "properties": {"order_id": {"type": "string"}}}
TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": ORDER}}
    for name in ("get_order", "refund")
]


def exchange(tool, order_id="A-1001", result='{"status": "shipped"}'):
    function = {"name": tool, "arguments": json.dumps({"order_id": order_id})}
    return [
        {
            "role": "assistant",
            "tool_calls": [{"id": "c", "type": "function", "function": function}],
        },
        {"role": "tool", "tool_call_id": "c", "content": result},
    ]


def transcript(id="good", *exchanges, question="Où est order A-1001?"):
    middle = [message for pair in exchanges or [exchange("get_order")] for message in pair]
    messages = [
        {"role": "user", "content": question},
        *middle,
        {"role": "assistant", "content": "Here is what I know about the order."},
    ]
    return {"id": id, "tools": TOOLS, "messages": messages}


def failing(id="bad"):
    """Calls a tool that was not offered, in message 1."""
    return transcript(id, exchange("track_parcel"))


def lines(*values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values).encode()


def otlp(*spans):
    service = [{"key": "service.name", "value": {"stringValue": "shop"}}]
    scoped = [{"scope": {"name": "emitter"}, "spans": list(spans)}]
    return {"resourceSpans": [{"resource": {"attributes": service}, "scopeSpans": scoped}]}


def span(span_id, parent_id, attributes, start=1000, end=2000, trace_id=TRACE):
    return {
        "traceId": trace_id,
        "spanId": span_id,
        "parentSpanId": parent_id,
        "name": "work",
        "startTimeUnixNano": str(start),
        "endTimeUnixNano": str(end),
        "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in attributes.items()],
    }


def root_span():
    return span(ROOT, "", {"gen_ai.operation.name": "invoke_agent"}, 0, 9000)


def chat_attributes(tool):
    question = {"type": "text", "content": "Where is order A-1001?"}
    call = {"type": "tool_call", "id": "c", "name": tool, "arguments": {"order_id": "A-1001"}}
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.tool.definitions": json.dumps(TOOLS),
        "gen_ai.input.messages": json.dumps([{"role": "user", "parts": [question]}]),
        "gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": [call]}]),
    }


def chat_span(tool="track_parcel"):
    return span(CHAT, ROOT, chat_attributes(tool))


def jaeger_trace():
    """The same run as `root_span` and `chat_span`."""

    def entry(span_id, parents, attributes, start, duration):
        return {
            "traceID": TRACE.lstrip("0"),
            "spanID": span_id.lstrip("0"),
            "operationName": "work",
            "references": [{"refType": "CHILD_OF", "spanID": p.lstrip("0")} for p in parents],
            "startTime": start,
            "duration": duration,
            "tags": [{"key": k, "type": "string", "value": v} for k, v in attributes.items()],
            "processID": "p1",
        }

    spans = [
        entry(ROOT, [], {"gen_ai.operation.name": "invoke_agent"}, 0, 9),
        entry(CHAT, [ROOT], chat_attributes("track_parcel"), 1, 1),
    ]
    return {"traceID": TRACE, "spans": spans, "processes": {"p1": {"serviceName": "shop"}}}
