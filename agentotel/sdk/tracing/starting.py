"""How every step begins, whoever records it."""

from opentelemetry import context as otel_context
from opentelemetry.context import Context

from agentotel.model.faults import guard
from agentotel.model.step import Step
from agentotel.sdk import runtime
from agentotel.sdk.tracing.step import LiveStep, enclosing
from agentotel.sdk.tracing.tool_loops import loops


def is_on() -> bool:
    return runtime.active is not None


def start(
    step: Step, parent: Context | None = None, capture: bool | None = None
) -> LiveStep | None:
    """Start a step under `parent`, or under the current context. It is not made current.

    Never raises. Returns `None` when agentotel is off.
    """
    active = runtime.active
    if active is None:
        return None
    with guard:
        context = otel_context.get_current() if parent is None else parent
        if enclosing(context):
            return LiveStep(active, step, context, capture)
        if step.is_chat:
            return loops.start_chat(active, step, context)
        return loops.start_call(active, step, context, capture)
    return None
