"""Requests to the Messages API, and their responses."""

import threading
from dataclasses import replace
from typing import NamedTuple

from agentotel.integration import (
    Json,
    Message,
    Step,
    ToolSpec,
    add_up,
    anthropic_messages,
    finish_reason,
    pick,
    pick_objects,
    read_each_once,
    read_tools,
    read_usage,
)

PATH = "/v1/messages"
_MAX_THREADS = 4096
# The reply breaks off, and a later request carries it on.
_TO_BE_CONTINUED = ("pause_turn", "server_timeout", "compaction")


class _ThreadTools(list[ToolSpec]):
    """Tools that Anthropic keeps for a thread, whose later requests do not list them again."""


_tools_by_response: dict[str, _ThreadTools] = {}
_lock = threading.RLock()


def forget_threads() -> None:
    with _lock:
        _tools_by_response.clear()


class _Entry(NamedTuple):
    """What one message of a request's history holds."""

    messages: list[Message]
    changes_tools: bool
    has_hosted_work: bool


def _read_entry(message: Json) -> _Entry:
    messages = anthropic_messages.read(message)
    kinds = [block.get("type") for block in pick_objects(message, "content")]
    return _Entry(
        messages,
        changes_tools=any(kind in kinds for kind in anthropic_messages.TOOL_CHANGES),
        has_hosted_work=any(read.media for read in messages if read.role == "assistant"),
    )


_read_history = read_each_once(_read_entry)


def read_request(step: Step, request: Json) -> None:
    step.temperature = pick(float, request, "temperature")
    step.top_p = pick(float, request, "top_p")
    step.max_tokens = pick(int, request, "max_tokens")
    step.previous_response_id = pick(str, request, "thread", "previous_message_id")
    system = request.get("system")
    if not isinstance(system, str):
        system = anthropic_messages.read_content(system).text
    step.input_messages = [Message("system", system)] if system else []
    step.tools = _offered(request, step.previous_response_id)
    for entry in _read_history(pick_objects(request, "messages")):
        step.input_messages += entry.messages
        if entry.changes_tools:
            step.tools = None
        if entry.has_hosted_work:
            step.remote_history = True


def _offered(request: Json, previous: str | None) -> list[ToolSpec] | None:
    """`None` when a thread began elsewhere."""
    if previous:
        return _tools_by_response.get(previous)
    specs = read_tools(pick_objects(request, "tools"))
    return _ThreadTools(specs) if pick(dict, request, "thread") else specs


def read_response(step: Step, response: Json) -> None:
    step.response_id = pick(str, response, "id") or None
    step.response_model = pick(str, response, "model") or None
    _read_usage(step, pick(dict, response, "usage") or {})
    reason = pick(str, response, "stop_reason")
    step.finish_reason = "content_filter" if reason == "refusal" else finish_reason(reason)
    if reason or response.get("content"):
        step.reply = anthropic_messages.read_reply(pick_objects(response, "content"))
        if step.reply.media:
            step.remote_history = True
    _add_toolset_members(step, response)
    if reason in _TO_BE_CONTINUED:
        step.interruption = "paused"
    if step.response_id and isinstance(step.tools, _ThreadTools):
        with _lock:
            _tools_by_response[step.response_id] = step.tools
            if len(_tools_by_response) > _MAX_THREADS:
                del _tools_by_response[next(iter(_tools_by_response))]


def _add_toolset_members(step: Step, response: Json) -> None:
    """A request names only the set, such as the browser, and Anthropic knows its tools."""
    called = (
        pick(str, b, "name") for b in pick_objects(response, "content") if b.get("toolset_name")
    )
    for name in filter(None, called):
        if step.tools and all(spec.name != name for spec in step.tools):
            step.tools = type(step.tools)([*step.tools, ToolSpec(name)])


def _read_usage(step: Step, usage: Json) -> None:
    extra = _extra_iterations(usage)
    if not extra:
        read_usage(step, usage, "anthropic")
        return
    parts = []
    for counts in (usage, *extra):
        part = replace(step, billed_apart=None, input_messages=None, reply=None)
        if model := pick(str, counts, "model"):
            part.name = part.response_model = model
        read_usage(part, counts, "anthropic")
        parts.append(part)
    add_up(step, parts)


def _extra_iterations(usage: Json) -> list[Json]:
    """The counts at the top leave out compactions, advisors, and models that declined to answer."""
    iterations = pick_objects(usage, "iterations")
    fallback = next((i for i in iterations if i.get("type") == "fallback_message"), None)
    extra = []
    for iteration in iterations:
        if iteration.get("type") not in ("message", "fallback_message"):
            extra.append(iteration)
        elif fallback and iteration.get("model") not in (None, fallback.get("model")):
            # Whether a model that wrote nothing is billed is not in the counts.
            extra += [iteration] if iteration.get("output_tokens") else []
    return extra
