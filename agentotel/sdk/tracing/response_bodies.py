"""Carries `run_attributes` and `trust` into the body of a web framework's streaming response.

The server reads the body after the handler's `with` block has ended.
"""

from collections.abc import Generator
from contextlib import closing
from types import GeneratorType
from typing import Any

from opentelemetry import context as otel_context

from agentotel.model.faults import guard
from agentotel.sdk.tracing.step import FACTS_KEY

_FACTS = "_agentotel_facts"


def _keep_facts(wrapped: Any, response: Any, args: Any, kwargs: Any) -> None:
    wrapped(*args, **kwargs)
    if facts := otel_context.get_value(FACTS_KEY):
        with guard:
            setattr(response, _FACTS, facts)


async def _send_with_facts(wrapped: Any, response: Any, args: Any, kwargs: Any) -> Any:
    facts = getattr(response, _FACTS, None)
    if facts is None:
        return await wrapped(*args, **kwargs)
    outer = otel_context.get_current()
    otel_context.attach(otel_context.set_value(FACTS_KEY, facts))
    try:
        return await wrapped(*args, **kwargs)
    finally:
        if otel_context.get_value(FACTS_KEY) is facts:  # Or the garbage collector is closing us.
            otel_context.attach(outer)


def _wrap_body(wrapped: Any, response: Any, args: Any, kwargs: Any) -> None:
    wrapped(*args, **kwargs)
    with guard:
        facts = otel_context.get_value(FACTS_KEY)
        if facts and type(response.response) is GeneratorType:
            response.response = _read_with(facts, response.response)


def _read_with(facts: object, body: Generator[Any, Any, Any]) -> Generator[Any]:
    """The facts hold only while the body's code runs, since its thread serves others too."""
    inner = otel_context.set_value(FACTS_KEY, facts)
    outer = otel_context.get_current()
    try:
        otel_context.attach(inner)
        with closing(body):
            for piece in body:
                inner = otel_context.get_current()
                otel_context.attach(outer)
                try:
                    yield piece
                finally:
                    outer = otel_context.get_current()
                    otel_context.attach(inner)
    finally:
        otel_context.attach(outer)


WRAPPERS = (
    ("starlette.responses", "StreamingResponse.__init__", _keep_facts),
    ("starlette.responses", "StreamingResponse.stream_response", _send_with_facts),
    ("werkzeug.wrappers.response", "Response.__init__", _wrap_body),
)
