"""A scripted reply as Gemini sends it. Its function calls have no ids."""

import json


def response(reply, model, turn, input_tokens, output_tokens):
    parts = [{"text": reply.text}] if reply.text else []
    for call in reply.calls:
        parts.append({"functionCall": {"name": call.name, "args": json.loads(call.arguments)}})
    reason = "MAX_TOKENS" if reply.cut_off else "STOP"
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason}],
        "usageMetadata": {
            "promptTokenCount": input_tokens,
            "candidatesTokenCount": output_tokens,
            "totalTokenCount": input_tokens + output_tokens,
        },
        "modelVersion": model,
        "responseId": f"gemini-{turn}",
    }


def chunks(whole):
    """Cut a text in the middle of a word. The finish reason comes in a chunk of its own."""
    [candidate] = whole["candidates"]
    parts = []
    for part in candidate["content"]["parts"]:
        if text := part.get("text"):
            parts += [{"text": text[:4]}, {"text": text[4:]}]
        else:
            parts.append(part)
    for part in parts:
        yield whole | {"candidates": [{"content": {"role": "model", "parts": [part]}}]}
    yield whole | {
        "candidates": [candidate | {"content": {"role": "model", "parts": [{"text": ""}]}}]
    }
