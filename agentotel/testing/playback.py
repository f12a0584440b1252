"""Runs an agent while a recording answers its tools. `agentotel make-test` writes such tests."""

import asyncio
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from agentotel.integration.tools import TOOL_ERROR
from agentotel.model import jsontext
from agentotel.model.step import Step
from agentotel.sdk import runtime
from agentotel.sdk.content.capture import record_output
from agentotel.sdk.tracing.recorded_answer import RecordedAnswer, as_declared
from agentotel.sdk.tracing.step import LiveStep
from agentotel.testing.trial import Trial
from agentotel.text.credentials import MASK

_SHOWN_CALLS = 5


@dataclass(frozen=True)
class RecordedCall:
    """One call of a tool, with what it returned or raised."""

    tool: str
    arguments: Any
    result: Any = None
    raises: str | None = None
    """The name of the exception's class, such as `TimeoutError` or `shop.CardDeclined`."""
    message: str = ""
    """The exception's text."""


class Playback(Trial):
    """Inside its `with` block, every traced tool in the process is answered from `calls`.

    Calls with the same arguments get their recorded results in order, and then the last again.
    Any other call fails the block as it ends, even if the agent caught the exception.
    """

    def __init__(self, calls: Sequence[RecordedCall]) -> None:
        super().__init__("playback")
        self._recorded = list(calls)
        self._used: set[int] = set()
        self._answers: list[RecordedAnswer] = []
        self._missing: list[str] = []

    def __enter__(self) -> Self:
        super().__enter__()
        active = runtime.active
        assert active
        self._exits.callback(setattr, active, "playback", active.playback)
        active.playback = self._answer
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        __tracebackhide__ = True
        super().__exit__(kind, error, traceback)
        not_given = [str(answer) for answer in self._answers if not answer.was_given]
        if problems := self._missing + not_given:
            raise AssertionError("\n".join(dict.fromkeys(problems))) from None

    def ask(self, agent: Callable[..., Any], request: Any) -> Any:
        """Call the agent and return its answer, awaited or read to the end as it needs.

        A dictionary that fits the agent's parameters is passed as its arguments.
        """
        args, kwargs = _arguments(agent, request)
        answer = agent(*args, **kwargs)
        if inspect.isawaitable(answer) or inspect.isasyncgen(answer):
            return asyncio.run(_finish(answer))
        return list(answer) if inspect.isgenerator(answer) else answer

    def _answer(self, live: LiveStep) -> RecordedAnswer:
        step = live.step
        call = self._find(step)
        error: Exception | None = None
        if call is None:
            self._missing.append(self._describe_missing(step))
            error = AssertionError(self._missing[-1])
        elif call.raises:
            error = _exception(call.raises, call.message)
        else:
            record_output(step, call.result)
        if call and call.raises == TOOL_ERROR:  # The framework had made a result of the failure.
            step.error = TOOL_ERROR
            step.output = step.error_text = call.message
            live.end()
        else:
            live.end(error)
        answer = RecordedAnswer(step.name, call and call.result, error)
        self._answers.append(answer)
        return answer

    def _find(self, step: Step) -> RecordedCall | None:
        arguments = jsontext.parse(step.input)
        places = [
            place
            for place, call in enumerate(self._recorded)
            if call.tool == step.name and _matches(call.arguments, arguments)
        ]
        if not places:
            return None
        place = next((place for place in places if place not in self._used), places[-1])
        self._used.add(place)
        return self._recorded[place]

    def _describe_missing(self, step: Step) -> str:
        known = [repr(call.arguments) for call in self._recorded if call.tool == step.name]
        others = "It has no call of this tool."
        if known:
            others = f"It has calls with {', '.join(list(dict.fromkeys(known))[:_SHOWN_CALLS])}."
        return (
            f"the recording has no call of `{step.name}` with {jsontext.parse(step.input)!r}. "
            f"{others} The tool did not run. If the call is right, add a RecordedCall for it."
        )


def _matches(recorded: Any, given: Any) -> bool:
    """A value that was masked in the recording matches any."""
    if isinstance(recorded, dict) and isinstance(given, dict):
        same_keys = recorded.keys() == given.keys()
        return same_keys and all(_matches(recorded[key], given[key]) for key in recorded)
    if isinstance(recorded, list) and isinstance(given, list):
        return len(recorded) == len(given) and all(map(_matches, recorded, given))
    return recorded in (MASK, given)


def _exception(name: str, message: str) -> Exception:
    """The class is looked for among those that are loaded, so a recording imports nothing."""
    short_name = name.rpartition(".")[2]
    alike = [kind for kind in _subclasses(Exception) if kind.__name__ == short_name]
    # A script's classes were recorded under `__main__`, which now has another name.
    exact = [k for k in alike if f"{k.__module__}.{k.__qualname__}" in (name, f"builtins.{name}")]
    for kind in exact or alike:
        with suppress(Exception):
            if str(error := kind(message)) == message:
                return error
        with suppress(Exception):  # Its constructor takes arguments that were not recorded.
            return _with_message(kind, kind.__name__, message)
    return _with_message(Exception, short_name, message)


def _with_message(kind: type[Exception], name: str, message: str) -> Exception:
    members = {"__module__": kind.__module__, "__str__": lambda _: message}
    subclass: type[Exception] = type(name, (kind,), members)
    return subclass.__new__(subclass, message)


def _subclasses(kind: type[Exception]) -> Iterator[type[Exception]]:
    yield kind
    for subclass in type.__subclasses__(kind):
        yield from _subclasses(subclass)


def _arguments(agent: Callable[..., Any], request: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if not isinstance(request, dict):
        return (request,), {}
    with suppress(TypeError):
        inspect.signature(agent).bind(**request)
        return (), {name: as_declared(value, agent, name) for name, value in request.items()}
    return (tuple(request.values()) if len(request) == 1 else (request,)), {}


async def _finish(answer: Any) -> Any:
    if inspect.isasyncgen(answer):
        return [item async for item in answer]
    return await answer
