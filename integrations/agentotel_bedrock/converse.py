"""Requests to the Converse API, and their responses, as botocore's dictionaries."""

from collections import defaultdict
from itertools import chain

from agentotel.integration import (
    Endpoint,
    Json,
    Step,
    ToolSpec,
    bedrock_messages,
    finish_reason,
    pick,
    pick_objects,
    read_each_once,
    read_tool,
    read_tools_once,
    read_usage,
    record_provider_error,
)

_FILTERED = ("guardrail_intervened", "content_filtered")
_FAILURES = ("malformed_model_output", "malformed_tool_use")
_read_history = read_each_once(bedrock_messages.read)


def read_request(step: Step, request: Json) -> None:
    step.temperature = pick(float, request, "inferenceConfig", "temperature")
    step.top_p = pick(float, request, "inferenceConfig", "topP")
    step.max_tokens = pick(int, request, "inferenceConfig", "maxTokens")
    messages = pick_objects(request, "messages")
    if system := pick_objects(request, "system"):
        messages.insert(0, {"role": "system", "content": system})
    step.input_messages = list(chain.from_iterable(_read_history(messages)))
    tools = pick_objects(request, "toolConfig", "tools")
    stored_prompt = ":prompt/" in step.name
    if stored_prompt or any("systemTool" in tool for tool in tools):
        step.remote_history = True
    if not stored_prompt:
        step.tools = _recall_tools(tools).copy()


def _read_tools(tools: list[Json]) -> list[ToolSpec]:
    return [_read_tool(tool["toolSpec"]) for tool in tools if "toolSpec" in tool]


_recall_tools = read_tools_once(_read_tools)


def _read_tool(definition: Json) -> ToolSpec:
    return read_tool(definition | {"inputSchema": pick(dict, definition, "inputSchema", "json")})


def read_response(step: Step, response: Json) -> None:
    step.response_model = pick(str, response, "trace", "promptRouter", "invokedModelId")
    if not step.billed_apart:  # Otherwise this is a framework's copy of counts that we have.
        read_usage(step, pick(dict, response, "usage") or {}, "converse")
    reason = pick(str, response, "stopReason") or ""
    step.finish_reason = "content_filter" if reason in _FILTERED else finish_reason(reason)
    if reason in _FAILURES:
        record_provider_error(step, reason)
    content = pick_objects(response, "output", "message", "content")
    if reason or content:
        step.reply = bedrock_messages.read_reply(content)


class Events:
    """Puts the events of `ConverseStream` together."""

    def __init__(self) -> None:
        self._totals: Json = {}
        self._starts: dict[int, Json] = {}
        self._deltas: defaultdict[int, list[Json]] = defaultdict(list)

    def add(self, event: Json) -> bool:
        if block := event.get("contentBlockDelta"):
            self._deltas[block.get("contentBlockIndex", 0)].append(block["delta"])
        elif block := event.get("contentBlockStart"):
            self._starts[block.get("contentBlockIndex", 0)] = block["start"]
        else:
            self._totals |= event.get("messageStop") or event.get("metadata") or {}
        return "stopReason" in self._totals and "usage" in self._totals

    def body(self) -> Json:
        content = list(map(self._block, sorted(self._starts.keys() | self._deltas.keys())))
        return self._totals | {"output": {"message": {"content": content}}}

    def _block(self, index: int) -> Json:
        start = self._starts.get(index, {})
        if call := start.get("toolUse"):
            return {"toolUse": call | {"input": self._joined(index, "toolUse", "input")}}
        if thought := self._joined(index, "reasoningContent", "text"):
            return {"reasoningContent": {"reasoningText": {"text": thought}}}
        return start or {"text": self._joined(index, "text")}

    def _joined(self, index: int, *path: str) -> str:
        return "".join([pick(str, delta, *path) or "" for delta in self._deltas.get(index, ())])


ENDPOINT = Endpoint("chat", read_request, read_response, Events)
