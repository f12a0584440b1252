"""Reads MCP's tool lists and results, which are the same on both sides and in every version."""

from typing import Any
from weakref import WeakKeyDictionary

from opentelemetry import trace

from agentotel.integration import (
    Json,
    LiveStep,
    Step,
    StepKind,
    ToolSpec,
    enclosing,
    pick,
    pick_objects,
    read_tool,
    record_output,
)

CALL, LIST = "tools/call", "tools/list"
TOOL_ERROR = "tool_error"


def as_json(value: Any) -> Json:
    """A message as it is on the wire."""
    if isinstance(value, dict):
        return value
    dump = getattr(value, "model_dump", None)
    return dump(by_alias=True, exclude_none=True, warnings=False) if dump else {}


class Catalogue:
    """The tools that each session or server has listed."""

    def __init__(self) -> None:
        self._tools: WeakKeyDictionary[Any, dict[str, Any]] = WeakKeyDictionary()

    def learn(self, owner: Any, listing: Any) -> None:
        known = self._tools.setdefault(owner, {})
        if isinstance(listing, dict):
            known.update({tool["name"]: tool for tool in pick_objects(listing, "tools")})
        else:
            known.update({tool.name: tool for tool in getattr(listing, "tools", ())})

    def spec(self, owner: Any, name: str) -> ToolSpec | None:
        """Agents list every tool at every turn, so only those that are called are read."""
        known = self._tools.get(owner, {})
        if name in known and not isinstance(known[name], ToolSpec):
            known[name] = read_tool(as_json(known[name]))
        return known.get(name)


def open_tool() -> LiveStep | None:
    live = enclosing()
    return live if live and live.step.kind is StepKind.TOOL and not live.ended else None


def mark_as_mcp(live: LiveStep) -> None:
    trace.get_current_span(live.context).set_attribute("mcp.method.name", CALL)


def failure(text: str) -> Any:
    """A result that tells the model of an error."""
    return text_result(text, is_error=True)


def text_result(text: str, is_error: bool) -> Any:
    from mcp.types import CallToolResult

    return CallToolResult.model_validate(
        {"content": [{"type": "text", "text": text}], "isError": is_error}
    )


def read_result(step: Step, result: Json) -> None:
    """Replaces what an earlier attempt left on the step."""
    step.output = step.error = step.error_text = step.interruption = None
    if result.get("resultType") == "input_required":
        step.interruption = "paused"
        return
    blocks = pick_objects(result, "content")
    texts = [_text(block) for block in blocks]
    text = "\n".join(filter(None, texts))
    structured = result.get("structuredContent")
    if result.get("isError"):
        step.error = TOOL_ERROR
        record_output(step, text or structured or "")
    elif pick(dict, structured) and structured and structured.keys() == {"result"}:
        record_output(step, structured["result"])  # How servers wrap what is no object.
    elif structured is not None:
        record_output(step, structured)
        if text and not text.startswith(("{", "[")):
            step.partial = True  # The text is no mere copy of the structure.
    elif "content" in result:
        record_output(step, text)
    if any(_is_media(block) for block in blocks):
        step.partial = True


def confirm_name(step: Step) -> None:
    """A model may have made up a name that was not listed, until the server runs the tool."""
    # This is how the library's servers report a failure of a tool that they have.
    ran_and_failed = (step.output or "").startswith(f"Error executing tool {step.name}")
    if step.spec or not step.error or ran_and_failed:
        step.unlisted = None


def _is_media(block: Json) -> bool:
    return "data" in block or pick(str, block, "resource", "blob") is not None


def _text(block: Json) -> str:
    fields = pick(dict, block, "resource") or block
    if _is_media(block):
        size = len(fields.get("data") or fields.get("blob") or "") * 3 // 4
        return f"[{fields.get('mimeType')}, {size} bytes]"
    labels = (fields.get(key) for key in ("name", "uri", "description", "text"))
    return " ".join(str(label) for label in labels if label)
