"""Finds the stream in what an agent returns: a generator, or a web framework's response."""

import inspect
import re
import sys
from collections.abc import AsyncGenerator, Generator
from types import AsyncGeneratorType, GeneratorType
from typing import Any

Stream = Generator[Any, Any, Any] | AsyncGenerator[Any, Any]

# The module and class of a response, and the attribute that holds its body.
_RESPONSES = (
    ("starlette.responses", "Response", "body_iterator"),
    ("werkzeug.wrappers", "Response", "response"),
)
_EVENT_DATA = re.compile(r"^data: ?(.*?)\r?$", re.MULTILINE)


def find(result: Any) -> Stream | None:
    """Returns the generator that will do the agent's work as it is read."""
    attribute = _body_attribute(result)
    body = getattr(result, attribute, None) if attribute else result
    if type(body) is GeneratorType:
        # A started one may be waiting for `send`, which a new wrapper could not take.
        is_fresh = inspect.getgeneratorstate(body) == inspect.GEN_CREATED
        return body if attribute or is_fresh else None
    return body if type(body) is AsyncGeneratorType else None


def replace(result: Any, stream: Stream) -> Any:
    """Returns the result with `stream` in place of the one that was found in it."""
    attribute = _body_attribute(result)
    if attribute is None:
        return stream
    setattr(result, attribute, stream)
    return result


def _body_attribute(result: Any) -> str | None:
    for module, name, attribute in _RESPONSES:
        response = getattr(sys.modules.get(module), name, None)
        if response and issubclass(type(result), response):
            return attribute
    return None


def without_framing(body: str) -> str:
    """Returns the text that a stream of server-sent events carries, and any other as it is."""
    if not body.startswith(("data:", "event:", "id:")):
        return body
    return "".join(data for data in _EVENT_DATA.findall(body) if data != "[DONE]") or body
