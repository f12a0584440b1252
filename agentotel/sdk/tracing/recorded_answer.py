"""In a regression test, a recording answers each tool call, and the tool does not run."""

import inspect
import typing
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from agentotel.model import jsontext


class RecordedAnswer(Exception):
    """`admit` raises this in place of letting a tool run.

    The caller catches it and gives its result. Since it is an exception, a caller that does not
    know it cannot run the real tool by mistake.
    """

    def __init__(self, tool: str, result: Any = None, error: Exception | None = None) -> None:
        super().__init__(
            f"the recording cannot stand in for `{tool}`, so it was stopped; make it a function "
            "with @agentotel.tool"
        )
        self._result = result
        self.error = error
        self.was_given = False

    def result(self) -> Any:
        """Return what the tool returned, or raise what it raised."""
        self.was_given = True
        if self.error:
            raise self.error from None
        return self._result

    def text(self) -> str:
        """Return the result or the error, as a framework shows it to the model."""
        self.was_given = True
        return str(self.error) if self.error else jsontext.as_text(self._result)

    def result_of(self, function: Callable[..., Any]) -> Any:
        """Return the result as the type that the function declares, where it can be built."""
        return as_declared(self.result(), function, "return")

    def call(self, function: Callable[..., Any]) -> Any:
        """Stand in for a plain function, which may be a decorator around an async one."""

        async def later() -> Any:
            return self.result_of(function)

        if inspect.iscoroutinefunction(inspect.unwrap(function)):
            return later()
        return self.result_of(function)

    def items(self) -> list[Any]:
        """Return what a generator yielded. Its pieces of text were recorded as one."""
        result = self.result()
        return result if isinstance(result, list) else [self.text()]


def as_declared(value: Any, function: Callable[..., Any], name: str) -> Any:
    """Turn recorded data back into the type of the function's annotation `name`."""
    with suppress(Exception):  # The annotation may be missing, or not describe data.
        import pydantic

        declared = typing.get_type_hints(function)[name]
        if declared is str and value is not None:
            return jsontext.as_text(value)
        return pydantic.TypeAdapter(declared).validate_python(value)
    return value
