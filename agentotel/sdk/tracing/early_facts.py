"""Keeps the `run_attributes` and `trust` under which an agent's generator was made.

A generator runs no code until it is read, and a web server reads it after the handler's `with`
block has ended. Only a proxy can act at the call and still be a generator function to `inspect`.
"""

from typing import Any

import wrapt
from opentelemetry import context as otel_context

from agentotel.sdk.tracing.step import FACTS_ARGUMENT, FACTS_KEY


def _pass_facts(wrapped: Any, _: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    if facts := otel_context.get_value(FACTS_KEY):
        kwargs = kwargs | {FACTS_ARGUMENT: facts}
    return wrapped(*args, **kwargs)


class PassesFacts(wrapt.FunctionWrapper):  # type: ignore[type-arg]
    """Stands for a generator function. Like a function, it is pickled by name and never copied."""

    def __init__(self, function: Any) -> None:
        super().__init__(function, _pass_facts)

    def __reduce_ex__(self, _: Any) -> Any:
        return self.__qualname__

    def __copy__(self) -> Any:
        return self

    def __deepcopy__(self, _: Any) -> Any:
        return self
