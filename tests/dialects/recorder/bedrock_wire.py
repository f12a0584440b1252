"""A scripted reply as Bedrock's Converse API sends it."""

import json
import struct
import zlib

STRING_HEADER = 7


def response(reply, call_ids, input_tokens, output_tokens):
    content = [{"text": reply.text}] if reply.text else []
    for call, call_id in zip(reply.calls, call_ids, strict=True):
        use = {"toolUseId": call_id, "name": call.name, "input": json.loads(call.arguments)}
        content.append({"toolUse": use})
    reason = "tool_use" if reply.calls else "end_turn"
    return {
        "output": {"message": {"role": "assistant", "content": content}},
        "stopReason": "max_tokens" if reply.cut_off else reason,
        "usage": {
            "inputTokens": input_tokens,
            "outputTokens": output_tokens,
            "totalTokens": input_tokens + output_tokens,
        },
        "metrics": {"latencyMs": 1},
    }


def events(whole):
    """Yield the name and the fields of each event of a stream."""
    yield "messageStart", {"role": "assistant"}
    for index, block in enumerate(whole["output"]["message"]["content"]):
        place = {"contentBlockIndex": index}
        if use := block.get("toolUse"):
            start = {"toolUse": {"toolUseId": use["toolUseId"], "name": use["name"]}}
            yield "contentBlockStart", place | {"start": start}
            deltas = [{"toolUse": {"input": piece}} for piece in halves(json.dumps(use["input"]))]
        else:
            deltas = [{"text": piece} for piece in halves(block["text"])]
        for delta in deltas:
            yield "contentBlockDelta", place | {"delta": delta}
        yield "contentBlockStop", place
    yield "messageStop", {"stopReason": whole["stopReason"]}
    yield "metadata", {"usage": whole["usage"], "metrics": whole["metrics"]}


def halves(text):
    middle = len(text) // 2
    return [text[:middle], text[middle:]]


def frame(name, fields, kind="event"):
    """Return one binary frame of an event stream. The other `kind` is `exception`."""
    headers = header(":message-type", kind) + header(f":{kind}-type", name)
    payload = json.dumps(fields).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    return with_checksum(with_checksum(prelude) + headers + payload)


def header(name, value):
    middle = struct.pack(">BH", STRING_HEADER, len(value))
    return bytes([len(name)]) + name.encode() + middle + value.encode()


def with_checksum(data):
    return data + struct.pack(">I", zlib.crc32(data))
