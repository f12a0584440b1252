"""A chat transcript, `{id, tools, messages}`, as the steps of one run."""

from dataclasses import dataclass
from typing import Any

from agentotel.formats.fields import Json, first, pick, pick_objects
from agentotel.formats.messages import blocks, mixed, parts, saved
from agentotel.formats.spans.span import FormatError
from agentotel.model import jsontext
from agentotel.model.messages import Message, ToolCall, ToolSpec
from agentotel.model.step import Step, StepKind
from agentotel.model.trial import LABELS, Reference

_SYSTEM_KEYS = (
    *("system", "instructions", "system_prompt", "systemPrompt"),
    *("system_instruction", "systemInstruction"),
)
_REMOTE_HISTORY_KEYS = ("previous_response_id", "conversation", "cachedContent")


@dataclass(slots=True)
class Transcript:
    id: str
    steps: list[Step]
    reference: Reference | None = None


def read(record: dict[str, Any], default_id: str) -> Transcript:
    name = default_id if record.get("id") is None else str(record["id"])
    steps = _steps(name, _system_prompt(record) + _messages(record), _tools(record))
    if first(record, *_REMOTE_HISTORY_KEYS):
        steps[0].remote_history = True
    return Transcript(name, _labelled(steps, record))


def without_messages(record: dict[str, Any], name: str) -> Transcript:
    return Transcript(name, _labelled(_steps(name, [], None), record))


def _labelled(steps: list[Step], record: dict[str, Any]) -> list[Step]:
    """The task, trial and outcome become run attributes, as they are in the SDK."""
    labels = {
        name: value if isinstance(value, int | float) else jsontext.as_text(value)
        for name in LABELS
        if (value := record.get(name)) is not None
    }
    steps[-1].attributes = labels or None
    return steps


def _tools(record: Json) -> list[ToolSpec] | None:
    definitions = first(record, "tools", "functions") or pick(list, record, "toolConfig", "tools")
    if definitions is None:
        return None
    if not isinstance(definitions, list) or not all(isinstance(d, dict) for d in definitions):
        raise FormatError("`tools` must be a list of tool definitions, or null")
    tools = [tool for entry in definitions for tool in _tools_in(entry)]
    specs = [parts.read_tool(tool) for tool in tools]
    # With part of the list unread, a real tool would be taken for an invented one.
    is_whole = all(spec.name for spec in specs) and not any("tools" in tool for tool in tools)
    return specs if specs and is_whole else None


def _tools_in(entry: Json) -> list[Json]:
    """Gemini groups its definitions, and Bedrock wraps each one."""
    if spec := pick(dict, entry, "toolSpec"):
        return [spec | {"inputSchema": pick(dict, spec, "inputSchema", "json")}]
    grouped = pick_objects(first(entry, "functionDeclarations", "function_declarations"))
    return grouped or parts.tools_in(entry)


def _system_prompt(record: Json) -> list[tuple[int, Message]]:
    prompt = first(record, *_SYSTEM_KEYS)
    pieces = blocks.read_pieces(pick(list, prompt, "parts") or prompt, mixed.read_block)
    return [(0, blocks.join("system", pieces))] if pieces else []


def _messages(record: Json) -> list[tuple[int, Message]]:
    records = first(record, "messages", "contents", "input")
    if "messages" not in record:
        # A request of the Responses API may be saved with its response.
        if isinstance(records, str):
            records = [{"role": "user", "content": records}]
        if isinstance(records, list):
            records = records + pick_objects(record, "output")
    if not isinstance(records, list) or not records:
        raise FormatError("`messages` must be a list with at least one message")
    return saved.read(records)


def _steps(
    trace_id: str, messages: list[tuple[int, Message]], tools: list[ToolSpec] | None
) -> list[Step]:
    """Each model step holds only what is new to it, so the cost per message is flat."""
    root = Step(StepKind.AGENT, "transcript", trace_id, "root", message_index=0)
    root.end = len(messages) + 1
    steps: list[Step] = []
    unread: list[Message] = []
    waiting: list[ToolCall] = []
    previous: str | None = None
    for index, (index_in_file, message) in enumerate(messages):
        if message.role == "assistant":
            step = Step(StepKind.MODEL, message.name or "assistant", operation="chat", tools=tools)
            step.input_messages, step.reply, step.agent = unread, message, message.name or None
            step.previous_response_id, step.response_id = previous, str(index)
            unread, previous, waiting = [], step.response_id, [*message.tool_calls, *waiting[:64]]
        elif message.role == "tool" and (call := _answered(waiting, message)):
            step = Step(StepKind.TOOL, call.name, call_id=call.id, input=call.arguments)
            step.output, step.error = message.text, "tool_error" if message.failed else None
            step.partial = bool(message.media) or None
        else:
            unread.append(message)
            continue
        step.trace_id, step.span_id, step.parent_id = trace_id, str(index), root.span_id
        step.message_index = index_in_file
        step.start = step.end = index + 1
        steps.append(step)
    root.input_messages = unread or None  # What no model call came to read.
    return [*steps, root]


def _answered(waiting: list[ToolCall], result: Message) -> ToolCall | None:
    call = next((c for c in waiting if c.id == result.call_id or not result.call_id), None)
    if call:
        waiting.remove(call)
    return call
