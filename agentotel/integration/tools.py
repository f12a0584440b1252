"""Traces the method through which a framework runs its tools, and enforces the policy there."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from agentotel.formats.fields import Json
from agentotel.formats.messages.parts import read_tool
from agentotel.integration.calls import start_call
from agentotel.model.errors import PolicyViolation
from agentotel.model.faults import guard
from agentotel.model.step import Step, StepKind
from agentotel.sdk.content.capture import record_input, record_output
from agentotel.sdk.runtime import is_on
from agentotel.sdk.tracing.enforcement import admit, is_enforced, tool_error
from agentotel.sdk.tracing.recorded_answer import RecordedAnswer
from agentotel.sdk.tracing.wrappers import Call, ReadResult, await_call, run_call

TOOL_ERROR = "tool_error"
"""The error type of a call that a framework marks as failed, without giving us the exception."""


@dataclass(slots=True)
class ToolUse:
    """One call of a framework's tool."""

    name: str
    arguments: Any
    description: str = ""
    parameters: Json | None = None
    function: object = None
    """The application's own function, which may have `@agentotel.tool`."""
    call_id: str | None = None
    unlisted: bool | None = None
    """The framework may not know the name, so the model may have made it up."""

    def is_decorated(self) -> bool:
        """The decorator makes the step, since only it knows the tool's effect and privacy."""
        name = getattr(self.function, "__agentotel_name__", None)
        # A policy may know a renamed tool by the name that the model sees.
        return name is not None and (name == self.name or not is_enforced(self.name))

    def step(self) -> Step:
        step = Step(StepKind.TOOL, self.name, call_id=self.call_id, unlisted=self.unlisted)
        if not self.unlisted:
            step.spec = read_tool(
                {"name": self.name, "description": self.description, "parameters": self.parameters}
            )
        record_input(step, self.arguments)
        return step


@dataclass(frozen=True)
class ToolTracer:
    """Pass `run` or `run_async` to `Patches.wrap`."""

    describe: Callable[..., ToolUse | None]
    """Takes the method's own arguments, `self` included. `None` leaves the call untraced."""
    read: ReadResult = record_output
    refuse: Callable[[ToolUse, str], Any] = lambda _, text: text
    """Makes the method's result out of the text that tells the model of a denial."""
    play_back: Callable[[ToolUse, RecordedAnswer], Any] = lambda _, answer: answer.result()
    """Makes the method's result out of a regression test's recording."""

    def run(self, wrapped: Any, instance: Any, args: Any, kwargs: Any) -> Any:
        use = self._use(instance, args, kwargs)
        if use is None:
            return wrapped(*args, **kwargs)
        try:
            call = self._admit(use)
        except PolicyViolation as violation:
            return self.refuse(use, tool_error(violation))
        except RecordedAnswer as answer:
            return self.play_back(use, answer)
        return run_call(call, wrapped, args, kwargs)

    async def run_async(self, wrapped: Any, instance: Any, args: Any, kwargs: Any) -> Any:
        use = self._use(instance, args, kwargs)
        if use is None:
            return await wrapped(*args, **kwargs)
        try:
            call = self._admit(use)
        except PolicyViolation as violation:
            return self.refuse(use, tool_error(violation))
        except RecordedAnswer as answer:
            return self.play_back(use, answer)
        return await await_call(call, wrapped, args, kwargs)

    def _use(self, instance: Any, args: Any, kwargs: Any) -> ToolUse | None:
        if instance is not None:
            args = (instance, *args)
        with guard:
            use = self.describe(*args, **kwargs) if is_on() else None
            if use and not use.is_decorated():
                return use
        return None

    def _admit(self, use: ToolUse) -> Call | None:
        call = start_call(use.step, self.read)
        admit(call.live if call else None, use.name)
        return call


def record_failure(step: Step, text: str) -> None:
    """Records a failure that the framework has already turned into a result for the model."""
    record_output(step, text)
    step.error = TOOL_ERROR
    step.error_text = step.output
