"""What an exception, or a tool's result, means for the step that it ends."""

from contextlib import suppress

from agentotel.model.errors import PolicyViolation, RunHalted
from agentotel.model.jsontext import well_formed
from agentotel.model.step import RETURNED_ERROR, Step, StepKind
from agentotel.text.tool_results import is_failure

_MAX_TEXT = 16 * 1024

pauses: list[type[BaseException]] = []
"""Exceptions with which a framework suspends or redirects a run."""


def describe(error: BaseException, step: Step) -> None:
    # A task group, such as an MCP client's, wraps what we raised to stop the run.
    inner = error
    while isinstance(inner, BaseExceptionGroup) and len(inner.exceptions) == 1:
        inner = inner.exceptions[0]
    error = inner if isinstance(inner, PolicyViolation | RunHalted) else error
    if isinstance(error, tuple(pauses)):
        step.interruption = "paused"
    elif isinstance(error, SystemExit) and not error.code:
        return
    elif not isinstance(error, Exception | SystemExit):
        step.interruption = "cancelled"
    else:
        kind = type(error)
        step.error = f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")
        step.error_text = ""
        with suppress(Exception):  # Its `__str__` is the application's code.
            step.error_text = well_formed(str(error)[:_MAX_TEXT])


def mark_returned_error(step: Step) -> None:
    """A tool's result stays in the process, so only its span can show that the call failed."""
    if step.kind is not StepKind.TOOL or step.error or step.interruption:
        return
    if step.output and is_failure(step.output):
        step.error = RETURNED_ERROR
