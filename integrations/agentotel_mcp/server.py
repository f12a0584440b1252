"""The server's side: each call that it serves is a span, in the caller's trace if it sent one."""

from collections.abc import Awaitable, Callable
from typing import Any, cast

from opentelemetry import propagate, trace
from opentelemetry.context import Context

from agentotel import PolicyViolation, RunHalted
from agentotel.integration import (
    Inside,
    Json,
    LiveStep,
    Step,
    StepKind,
    admit,
    describe_failure,
    guard,
    is_on,
    pick,
    record_input,
    start,
)
from agentotel_mcp.tools import (
    CALL,
    LIST,
    Catalogue,
    as_json,
    confirm_name,
    failure,
    mark_as_mcp,
    open_tool,
    read_result,
)

_catalogue = Catalogue()


async def request_v2(wrapped: Any, runner: Any, args: Any, kwargs: Any) -> Any:
    request = dict(zip(("dctx", "method", "params"), args, strict=False)) | kwargs
    method, params = request.get("method"), request.get("params")

    async def refuse(result: Any) -> Any:
        return as_json(result)

    return await _serve(runner.server, method, params, lambda: wrapped(*args, **kwargs), refuse)


async def request_v1(wrapped: Any, server: Any, args: Any, kwargs: Any) -> None:
    """Here a handler's result and its errors alike go to `respond`, and nothing is returned."""
    responder, request = args[:2]

    async def handle() -> Any:
        responses, respond = [None], responder.respond

        def keep(response: Any) -> Any:
            responses.append(getattr(response, "root", response))
            return respond(response)

        responder.respond = keep
        try:
            await wrapped(*args, **kwargs)
        finally:
            del responder.respond
        return responses[-1]

    async def refuse(result: Any) -> None:
        from mcp import types

        await responder.respond(cast(Any, types.ServerResult)(result))

    await _serve(server, request.method, getattr(request, "params", None), handle, refuse)


async def _serve(
    server: Any,
    method: str | None,
    params: Any,
    handle: Callable[[], Awaitable[Any]],
    refuse: Callable[[Any], Awaitable[Any]],
) -> Any:
    live = _begin(server, params) if method == CALL and is_on() else None
    try:
        if method == CALL and is_on() and not open_tool():
            admit(live, None if live else str(pick(str, as_json(params), "name")))
    except (PolicyViolation, RunHalted) as stop:
        return await refuse(failure(f"Error: {stop}"))  # The caller is in another process.
    try:
        with Inside(live):
            result = await handle()
    except BaseException as error:
        if live:
            _end(live, error)
        raise
    if live:
        _end(live, result)
    elif method == LIST:
        with guard:
            _catalogue.learn(server, result)
    return result


def _begin(server: Any, params: Any) -> LiveStep | None:
    """The call's step, before its handler runs."""
    if open_tool():
        return None  # The client is in this process, and its step is current.
    with guard:
        request = as_json(params)
        name, caller = pick(str, request, "name") or "", _caller(request)
        spec = _catalogue.spec(server, name)
        step = Step(StepKind.TOOL, name, spec=spec, unlisted=spec is None or None, served=True)
        record_input(step, request.get("arguments") or {})
        if caller is not None:
            # The caller's run counts and checks this call. Ours is only the far end of it.
            step.kind, step.operation = StepKind.OTHER, CALL
        if live := start(step, caller):
            mark_as_mcp(live)
            step.kind = StepKind.TOOL  # While it runs, so that the tools inside it are internal.
            return live
    return None


def _caller(request: Json) -> Context | None:
    meta = pick(dict, request, "_meta") or {}
    carrier = {key: value for key, value in meta.items() if isinstance(value, str)}
    context = propagate.extract(carrier, Context())
    return context if trace.get_current_span(context).get_span_context().is_valid else None


def _end(live: LiveStep, outcome: Any) -> None:
    step = live.step
    if step.operation == CALL:
        step.kind = StepKind.OTHER
    with guard:
        if isinstance(outcome, BaseException):
            describe_failure(outcome, step)
        elif outcome is None:
            step.interruption = "cancelled"
        elif "code" in (result := as_json(outcome)) and "content" not in result:
            step.error, step.error_text = str(result["code"]), pick(str, result, "message")
        else:
            read_result(step, result)
            confirm_name(step)
    live.end()
