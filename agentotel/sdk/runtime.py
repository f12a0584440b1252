"""The SDK's state in this process, and how every step begins. Before `init()` there is none."""

from collections.abc import Callable
from typing import TYPE_CHECKING
from weakref import WeakSet

from opentelemetry import context as otel_context
from opentelemetry.context import Context

from agentotel.model.cache import clear_caches
from agentotel.model.faults import guard
from agentotel.model.step import Step
from agentotel.sdk.export.providers import Providers
from agentotel.sdk.settings import Settings
from agentotel.sdk.tracing.services import Services
from agentotel.sdk.tracing.step import LiveStep, enclosing
from agentotel.sdk.tracing.tool_loops import ToolLoops

if TYPE_CHECKING:
    from agentotel.policies import Policy


class Runtime(Services):
    """Owns what lives from `init()` to `shutdown()`."""

    def __init__(self, settings: Settings, providers: Providers) -> None:
        super().__init__(settings, providers)
        self.loops = ToolLoops(self)
        self.policies: WeakSet[Policy] = WeakSet()
        """The policies that were in force. The application may hold on to them."""
        self.playback: Callable[[LiveStep], Exception] | None = None
        """In a regression test, ends a tool's step and returns its `RecordedAnswer`."""

    def after_fork(self) -> None:
        self.loops.forget_all()
        self.open_runs.after_fork()
        self.providers.after_fork()

    def forget_content(self) -> None:
        while self.policies:
            self.policies.pop().forget_content()
        clear_caches()


active: Runtime | None = None


def is_on() -> bool:
    return active is not None


def start(
    step: Step, parent: Context | None = None, capture: bool | None = None
) -> LiveStep | None:
    """Start a step under `parent`, or under the current context. It is not made current.

    Never raises. Returns `None` when agentotel is off.
    """
    runtime = active
    if runtime is None:
        return None
    try:
        context = otel_context.get_current() if parent is None else parent
        if enclosing(context):
            return LiveStep(runtime, step, context, capture)
        if step.is_chat:
            return runtime.loops.start_chat(step, context)
        return runtime.loops.start_call(step, context, capture)
    except Exception as fault:
        guard.handle(fault)
        return None
