"""The Responses API."""

from collections import defaultdict
from functools import partial
from typing import NamedTuple

from agentotel.integration import (
    Endpoint,
    EventSplitter,
    Json,
    Message,
    Step,
    TextRuns,
    ToolSpec,
    finish_reason,
    pick,
    pick_objects,
    read_tool,
    read_tools_once,
    record_provider_error,
    responses_items,
    tools_in,
)
from agentotel_openai import common

_LOCAL_TOOLS = {
    "function",
    "custom",
    "namespace",
    "computer_use_preview",
    *responses_items.BUILT_IN,
}
# With any of these, the model has tools that the request does not list.
_UNLISTED_TOOLS = {"tool_search", "tool_search_output", "additional_tools"}
LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed", "error")
_DELTAS = {
    "response.output_text.delta": "content",
    "response.refusal.delta": "content",
    "response.function_call_arguments.delta": "arguments",
    "response.custom_tool_call_input.delta": "input",
}


def read_request(step: Step, request: Json) -> None:
    common.read_settings(step, request)
    step.previous_response_id = pick(str, request, "previous_response_id")
    conversation = pick(str, request, "conversation") or pick(str, request, "conversation", "id")
    step.conversation_id = conversation
    tools, history = pick_objects(request, "tools"), pick_objects(request, "input")
    stored_prompt = pick(dict, request, "prompt")
    kinds = set(map(responses_items.kind_of, history))
    offered = _recall_tools(tools)
    if not stored_prompt and offered.specs is not None and _UNLISTED_TOOLS.isdisjoint(kinds):
        step.tools = offered.specs.copy()
    is_remote = any(responses_items.is_remote({"type": kind}) for kind in kinds)
    if conversation or stored_prompt or offered.has_hosted or is_remote:
        step.remote_history = True
    texts = ("system", pick(str, request, "instructions")), ("user", pick(str, request, "input"))
    step.input_messages = [Message(role, text) for role, text in texts if text]
    step.input_messages += responses_items.read_history(history)


class _Offered(NamedTuple):
    specs: list[ToolSpec] | None
    """`None` when the model has tools that the request does not list."""
    has_hosted: bool


def _read_tools(tools: list[Json]) -> _Offered:
    specs = None
    if _UNLISTED_TOOLS.isdisjoint(map(responses_items.kind_of, tools)):
        specs = [_read_tool(tool) for entry in tools for tool in tools_in(entry)]
    return _Offered(specs, any(tool.get("type") not in _LOCAL_TOOLS for tool in tools))


_recall_tools = read_tools_once(_read_tools)


def _read_tool(tool: Json) -> ToolSpec:
    return ToolSpec("computer") if tool.get("type") == "computer_use_preview" else read_tool(tool)


def read_response(step: Step, response: Json) -> None:
    common.read_totals(step, response)
    status, output = response.get("status"), pick_objects(response, "output")
    if status == "cancelled":
        step.interruption = "cancelled"
    if status == "failed" and not step.error:
        record_provider_error(step, response.get("error") or status)
    ended = status in ("completed", "incomplete") or (status is None and "output" in response)
    if not output and not ended:
        return  # A background response, or a stream that has only begun.
    step.reply = responses_items.read_reply(output)
    if step.reply.media:
        step.remote_history = True
    if status == "incomplete":
        reason = pick(str, response, "incomplete_details", "reason")
        step.finish_reason = finish_reason(reason or status)
    elif ended:
        step.finish_reason = "tool_calls" if step.reply.tool_calls else "stop"


class Events:
    def __init__(self) -> None:
        self._response: Json = {}
        self._items: dict[int, Json] = {}
        self._deltas: defaultdict[tuple[int, str], list[str]] = defaultdict(list)

    def add(self, event: Json) -> bool:
        kind = str(event.get("type"))
        index = event.get("output_index")
        if not isinstance(index, int):
            index = 0
        if kind in _DELTAS:
            delta = event.get("delta")
            self._deltas[index, _DELTAS[kind]].append(delta if isinstance(delta, str) else "")
        elif item := pick(dict, event, "item"):
            self._items[index] = item
        elif response := pick(dict, event, "response"):
            status = kind.removeprefix("response.") if kind in LAST_EVENTS else "in_progress"
            self._response = response | {"status": response.get("status") or status}
        elif kind == "error":
            self._response["error"] = event
        return kind in LAST_EVENTS

    def body(self) -> Json:
        """The last event repeats the whole output. Until it comes, the deltas are all there is."""
        if self._response.get("output"):
            return self._response
        output = dict(self._items)
        for (index, key), pieces in self._deltas.items():
            output[index] = output.get(index, {"type": "message"}) | {key: "".join(pieces)}
        return {"status": "in_progress"} | self._response | {"output": list(output.values())}


_RUNS = TextRuns(
    before=rb'"delta": ?"',
    after=rb'"',
    padding=rb',"(?:obfuscation":"\w*"|sequence_number":\d+(?=[,}]))',
)
_splitter = partial(EventSplitter, _RUNS)
ENDPOINT = Endpoint("chat", read_request, read_response, Events, _splitter, b'"response":')
