"""The client's side: each call is a tool step of the agent's run."""

import json
from dataclasses import replace
from typing import Any

from opentelemetry import propagate

from agentotel import PolicyViolation
from agentotel.integration import (
    Call,
    LiveStep,
    RecordedAnswer,
    Step,
    StepKind,
    admit,
    await_call,
    guard,
    is_enforced,
    is_on,
    pick,
    record_input,
    start,
    tool_error,
)
from agentotel_mcp.tools import (
    CALL,
    Catalogue,
    as_json,
    confirm_name,
    failure,
    mark_as_mcp,
    open_tool,
    read_result,
    text_result,
)

_catalogue = Catalogue()


async def list_tools(wrapped: Any, client: Any, args: Any, kwargs: Any) -> Any:
    listing = await wrapped(*args, **kwargs)
    with guard:
        _catalogue.learn(_session(client), listing)
    return listing


async def call_tool(wrapped: Any, client: Any, args: Any, kwargs: Any) -> Any:
    live, own = _begin(client, args, kwargs)
    try:
        if own or live is None:
            admit(live, str(_name(args, kwargs)))
    except PolicyViolation as violation:
        return failure(tool_error(violation))
    except RecordedAnswer as answer:
        return text_result(answer.text(), is_error=answer.error is not None)
    if live is None:
        return await wrapped(*args, **kwargs)

    def read(step: Step, result: Any) -> None:
        # The library lists the tools during a first call, if the application has not.
        _declare(step, client, _name(args, kwargs))
        read_result(step, as_json(result))
        if own:
            confirm_name(step)

    if own:
        return await await_call(Call(live, read), wrapped, args, kwargs)
    result = await wrapped(*args, **kwargs)
    with guard:
        read(live.step, result)
    return result


def _begin(client: Any, args: Any, kwargs: Any) -> tuple[LiveStep | None, bool]:
    """The call's step, before anything is sent, and whether it is ours to end."""
    with guard:
        name = _name(args, kwargs)
        if is_on() and isinstance(name, str):
            step = Step(StepKind.TOOL, name)
            record_input(step, (args[1] if len(args) > 1 else kwargs.get("arguments")) or {})
            outer = open_tool()
            shared = outer if outer and _is_same_call(outer.step, step) else None
            _declare(shared.step if shared else step, client, name)
            step.unlisted = step.spec is None or None
            if live := shared or start(step):
                mark_as_mcp(live)
                return live, shared is None
    return None, False


def _name(args: Any, kwargs: Any) -> Any:
    return args[0] if args else kwargs.get("name")


def _session(client: Any) -> Any:
    # `Client.session` raises when it is not connected, and that error is for the call to give.
    return getattr(client, "_session", None) or client


def _is_same_call(outer: Step, inner: Step) -> bool:
    """Frameworks put the server's name before the tool's, and add or drop default arguments."""
    if not outer.name.endswith(inner.name):
        return False
    if outer.name != inner.name and is_enforced(inner.name):
        return False  # A policy knows the tool by the server's name for it.
    if outer.input is None or outer.input == inner.input:
        return True
    try:
        asked, sent = pick(dict, json.loads(outer.input)) or {}, json.loads(inner.input or "{}")
    except ValueError:
        return outer.name == inner.name
    return all(sent[key] == value for key, value in asked.items() if key in sent)


def _declare(step: Step, client: Any, name: str) -> None:
    """What the application declares outranks the server's hints."""
    listed, own = _catalogue.spec(_session(client), name), step.spec
    if listed and own and own is not listed:
        effect, returns = own.effect or listed.effect, own.returns or listed.returns
        step.spec = replace(own, effect=effect, returns=returns)
    else:
        step.spec = own or listed


def send_request_v1(wrapped: Any, _: Any, args: Any, kwargs: Any) -> Any:
    """Puts the trace context in `_meta`, which version 2 does itself."""
    with guard:
        request = args[0].root if args else None
        if is_on() and request is not None and request.method == CALL:
            carrier: dict[str, Any] = {}
            propagate.inject(carrier)
            params = request.params
            meta = params.Meta(**carrier | (params.meta.model_dump() if params.meta else {}))
            traced = request.model_copy(update={"params": params.model_copy(update={"meta": meta})})
            args = args[0].model_copy(update={"root": traced}), *args[1:]
    return wrapped(*args, **kwargs)
