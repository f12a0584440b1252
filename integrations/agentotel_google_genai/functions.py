"""The functions that automatic function calling runs.

The client runs all the calls of a reply in one function, which turns any exception into a result.
We hand it one call at a time, so that each has a step, and a policy can stop it from outside.
"""

import sys
from collections.abc import Iterator
from typing import Any

from agentotel.integration import (
    Json,
    Patches,
    RecordedAnswer,
    Step,
    ToolTracer,
    ToolUse,
    guard,
    named_arguments,
    record_failure,
    record_output,
)
from agentotel_google_genai import read_ahead

_MODULE = "google.genai._extra_utils"


def trace_functions(patches: Patches) -> None:
    read_ahead.buffer_streams(patches)
    patches.wrap(_MODULE, "get_function_response_parts", _run)
    patches.wrap(_MODULE, "get_function_response_parts_async", _run_async)


def _run(wrapped: Any, _: object, args: Any, kwargs: Any) -> Any:
    calls = _one_by_one(args, kwargs)
    if not calls:
        return wrapped(*args, **kwargs)
    read_ahead.finish_stream()
    results = []
    for arguments in calls:
        if _request(arguments["response"]).args is not None:  # The client skips the others.
            results += _TRACER.run(wrapped, None, (), arguments)
    return results


async def _run_async(wrapped: Any, _: object, args: Any, kwargs: Any) -> Any:
    calls = _one_by_one(args, kwargs)
    if not calls:
        return await wrapped(*args, **kwargs)
    await read_ahead.finish_stream_async()
    results = []
    for arguments in calls:
        results += await _TRACER.run_async(wrapped, None, (), arguments)
    return results


def _one_by_one(args: Any, kwargs: Any) -> list[Json]:
    """Returns, for each call in the response, the arguments that run it alone."""
    with guard:
        arguments = named_arguments("response function_map", args, kwargs)
        return [arguments | {"response": alone} for alone in _split(arguments["response"])]
    return []


def _split(response: Any) -> Iterator[Any]:
    if not response.candidates or not response.candidates[0].content:
        return
    candidate = response.candidates[0]
    for part in candidate.content.parts or ():
        if part.function_call:
            content = candidate.content.model_copy(update={"parts": [part]})
            candidates = [candidate.model_copy(update={"content": content})]
            yield response.model_copy(update={"candidates": candidates})


def _request(response: Any) -> Any:
    return response.candidates[0].content.parts[0].function_call


def _describe(response: Any, function_map: Json) -> ToolUse | None:
    request = _request(response)
    function = function_map.get(request.name)
    if function is None:
        return None
    return ToolUse(request.name, request.args or {}, function=function, call_id=request.id)


def _record(step: Step, parts: list[Any]) -> None:
    response = parts[0].function_response.response
    if "error" in response:
        record_failure(step, str(response["error"]))
    else:
        record_output(step, response["result"])


def _refuse(use: ToolUse, text: str) -> list[Any]:
    return _respond(use, {"error": text})


def _play_back(use: ToolUse, answer: RecordedAnswer) -> list[Any]:
    return _respond(use, {"error": answer.text()} if answer.error else {"result": answer.result()})


def _respond(use: ToolUse, body: Json) -> list[Any]:
    response = {"id": use.call_id, "name": use.name, "response": body}
    return [sys.modules["google.genai.types"].Part(function_response=response)]


_TRACER = ToolTracer(_describe, _record, _refuse, _play_back)
