"""Keeps the calls of a tool with `capture=False` out of model messages, under whatever name.

A framework or a dispatcher may offer the function under another name, and the model's request is
exported before anything shows which function it means. So where a private tool is not offered
under its own name, every call is withheld until its name has proved to be another tool's.
Where it is, that goes only for calls whose arguments would fit it, as under a second name.
"""

import inspect
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from agentotel.model import jsontext
from agentotel.model.cache import Memo
from agentotel.model.messages import Message, ToolCall
from agentotel.model.step import Step, StepKind
from agentotel.sdk.declared import private_parameters, private_tools, public_tools
from agentotel.text.credentials import MASK

_proved_public: Memo[str, bool] = Memo()
# Calls that a model asked for, and that no private tool can have answered so far.
_waiting: Memo[tuple[str, str], ToolCall] = Memo(2**20)


def declare_private(name: str, function: Callable[..., Any] | None = None) -> None:
    private_tools.add(name)
    parameters = private_parameters.setdefault(name, set())
    if function:
        with suppress(TypeError, ValueError):  # A built-in may have no signature.
            parameters.update(inspect.signature(function).parameters)


def _is_public(name: str) -> bool:
    return name not in private_tools and (name in public_tools or name in _proved_public)


def _note_public(name: str) -> None:
    if name not in _proved_public:
        _proved_public.keep(name, True, len(name))


def _own_names() -> set[str]:
    return private_tools.intersection(private_parameters.copy())


def note_private_call(step: Step, wrappers: Iterable[Step]) -> None:
    """Learns other names of a private tool as it starts: from the tools around it, or a request."""
    names = [outer.name for outer in wrappers if outer.name not in public_tools]
    given = _values(step.input)
    requests = {
        key: call
        for key, call in _waiting.copy().items()
        if call.name in (step.name, *names) or _has_values(call, given)
    }
    requested = {call.name for call in requests.values()}
    if not names and len(requested) == 1 and not any(map(_is_public, requested)):
        names = list(requested)
    private_tools.update(names)
    for key in requests:
        _waiting.pop(key, None)
    if not requests and not names:
        _waiting.clear()  # It may be answering any of them.


def _values(arguments: str | None) -> list[Any]:
    parsed = jsontext.parse(arguments)
    return list(parsed.values()) if isinstance(parsed, dict) else []


def _has_values(call: ToolCall, given: list[Any]) -> bool:
    asked = _values(call.arguments)
    return bool(asked) and all(value in given for value in asked)


def _may_be_private(name: str, arguments: str | None) -> bool:
    """Whether a call of a tool that has not proved public has a private tool's arguments."""
    if _is_public(name):
        return False
    parsed = jsontext.parse(arguments)
    keys = parsed if isinstance(parsed, dict) else ()
    return any(not private_parameters[own].isdisjoint(keys) for own in _own_names())


def _fits_private(call: ToolCall) -> bool:
    """Whether a private function takes all the arguments of a call that has not proved public."""
    if _is_public(call.name):
        return False
    parsed = jsontext.parse(call.arguments)
    if not parsed or not isinstance(parsed, dict):
        return False
    return any(private_parameters[own].issuperset(parsed) for own in _own_names())


def ends_as_private(step: Step) -> bool:
    """Whether a tool's step, which was not declared private, turned out to stand for one."""
    if step.kind is not StepKind.TOOL and step.operation != "tools/call":
        return False
    if step.name in private_tools:
        return True
    if step.error or step.interruption:
        # It was refused or paused, perhaps before it reached its function.
        return _may_be_private(step.name, step.input)
    _note_public(step.name)
    return False


def asks_for_private(step: Step) -> bool:
    """Whether a model's reply seems to call a private tool under a name that we do not know."""
    calls = step.reply.tool_calls if step.reply else ()
    is_likely = any(_may_be_private(call.name, call.arguments) for call in calls)
    return is_likely and _may_offer_renamed(step)


def _may_offer_renamed(step: Step) -> bool:
    offered = {spec.name for spec in step.tools or ()}
    return not offered.issuperset(_own_names())


def withhold(step: Step) -> Step:
    """A copy of a model call without the arguments and results of private tools."""
    in_doubt = _may_offer_renamed(step)
    _learn_from(step, in_doubt)
    public_ids: set[str] = set()

    def is_withheld(call: ToolCall) -> bool:
        if call.name in private_tools:
            return True
        return not _is_public(call.name) if in_doubt else _fits_private(call)

    def without_private(message: Message) -> Message:
        if message.role == "tool":
            # A result whose call is not in view may be a private tool's.
            return message if message.call_id in public_ids else message._replace(text=MASK)
        private = [call for call in message.tool_calls if is_withheld(call)]
        public_ids.update(call.id for call in message.tool_calls)
        public_ids.difference_update(call.id for call in private)
        calls = (c._replace(arguments="{}") if c in private else c for c in message.tool_calls)
        return message._replace(tool_calls=tuple(calls))

    messages = step.input_messages and list(map(without_private, step.input_messages))
    return replace(step, input_messages=messages, reply=step.reply and without_private(step.reply))


def _learn_from(step: Step, in_doubt: bool) -> None:
    """A tool without a step of its own is public if it gave a result and no private tool ran."""
    from agentotel.text.tool_results import is_failure

    asked: dict[str, ToolCall] = {}
    for message in step.input_messages or ():
        asked.update((call.id, call) for call in message.tool_calls)
        call = asked.get(message.call_id) if message.role == "tool" else None
        if call is None or _waiting.pop((call.id, call.name), None) is None:
            continue
        failed = message.failed or is_failure(message.text)
        if not failed and not (in_doubt and _may_be_private(call.name, call.arguments)):
            _note_public(call.name)
    for call in step.reply.tool_calls if step.reply else ():
        if not _is_public(call.name):
            _waiting.keep((call.id, call.name), call, len(call.arguments))
