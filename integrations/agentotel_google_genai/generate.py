"""Requests to `generateContent`, and their responses. Of several candidates, the first is read."""

from itertools import groupby

from agentotel.integration import (
    Endpoint,
    Json,
    Message,
    Step,
    finish_reason,
    first,
    gemini_messages,
    pick,
    pick_objects,
    read_usage,
    record_provider_error,
)
from agentotel_google_genai.declarations import read_declarations

_FILTERED = {
    *("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR"),
    *("IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION"),
}
_FAILURES = {
    *("MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS"),
    *("MALFORMED_RESPONSE", "MISSING_THOUGHT_SIGNATURE", "PUP_LIMITED_DISABLED"),
}


def read_request(step: Step, request: Json) -> None:
    step.temperature = pick(float, request, "generationConfig", "temperature")
    step.top_p = pick(float, request, "generationConfig", "topP")
    step.max_tokens = pick(int, request, "generationConfig", "maxOutputTokens")
    contents = pick_objects(request, "contents")
    if system := pick(dict, request, "systemInstruction"):
        contents.insert(0, system | {"role": "system"})
    step.input_messages = gemini_messages.read_history(contents)
    if request.get("cachedContent"):  # The cache also holds the instructions and the tools.
        step.remote_history = True
        return
    step.tools = []
    for tool in pick_objects(request, "tools"):
        declarations = first(tool, "functionDeclarations", "function_declarations")
        step.tools += read_declarations(pick_objects(declarations))
        if tool.keys() - {"functionDeclarations", "function_declarations"}:
            step.remote_history = True  # Google runs this tool, such as a search.
        if first(tool, "computerUse", "computer_use") is not None:
            step.tools = None  # The model knows functions that the request does not list.
            return


def read_response(step: Step, response: Json) -> None:
    step.response_id = pick(str, response, "responseId")
    step.response_model = pick(str, response, "modelVersion")
    if not step.billed_apart:  # Otherwise this is a framework's copy of counts that we have.
        _read_usage(step, pick(dict, response, "usageMetadata") or {})
    if pick(str, response, "promptFeedback", "blockReason"):
        step.finish_reason = "content_filter"
        step.reply = Message("assistant")
        return
    candidate = _first_candidate(response)
    parts = pick_objects(candidate, "content", "parts")
    reason = pick(str, candidate, "finishReason")
    if not parts and not reason:
        return
    step.reply = gemini_messages.read_reply(parts)
    step.finish_reason = finish_reason(reason)
    if reason == "STOP" and step.reply.tool_calls:
        step.finish_reason = "tool_calls"
    elif reason in _FILTERED:
        step.finish_reason = "content_filter"
    elif reason in _FAILURES:
        record_provider_error(step, f"{reason} {candidate.get('finishMessage', '')}".strip())
    elif reason == "CONTINUATION":
        step.interruption = "paused"


def _read_usage(step: Step, usage: Json) -> None:
    if "promptTokenCount" in usage:
        read_usage(step, {"candidatesTokenCount": 0} | usage, "gemini")  # Gemini omits a zero.


def _first_candidate(response: Json) -> Json:
    for candidate in pick_objects(response, "candidates"):
        if not candidate.get("index"):
            return candidate
    return {}


class Chunks:
    """Puts a stream together. Each of its chunks is a response that holds the next parts."""

    def __init__(self) -> None:
        self._totals: Json = {}
        self._candidate: Json = {}
        self._parts: list[Json] = []

    def add(self, event: Json) -> bool:
        candidate = _first_candidate(event)
        self._totals |= event
        self._candidate |= candidate
        self._parts += pick_objects(candidate, "content", "parts")
        # Tool loops often stop reading at the finish reason.
        if not candidate.get("finishReason"):
            return False
        return pick(int, event, "usageMetadata", "promptTokenCount") is not None

    def body(self) -> Json:
        parts: list[Json] = []
        for is_text, neighbours in groupby(self._parts, _is_plain_text):
            if is_text:
                parts.append({"text": "".join([part["text"] for part in neighbours])})
            else:
                parts += neighbours
        candidate = self._candidate | {"content": {"parts": parts}}
        return self._totals | {"candidates": [candidate]}


def _is_plain_text(part: Json) -> bool:
    return len(part) == 1 and isinstance(part.get("text"), str)


ENDPOINT = Endpoint("generate_content", read_request, read_response, Chunks)
