"""Starting, flushing and stopping."""

import atexit
import os
import sys
import threading
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from opentelemetry.metrics import MeterProvider
from opentelemetry.trace import TracerProvider

from agentotel.model.faults import guard
from agentotel.model.finding import Finding
from agentotel.sdk import runtime, settings
from agentotel.sdk.content.masking import Redactor
from agentotel.sdk.export.providers import Providers
from agentotel.sdk.patching import instrument, uninstrument, warn_if_unenforced
from agentotel.sdk.preload import preloader
from agentotel.sdk.runtime import Runtime

if TYPE_CHECKING:
    from agentotel.analysis.registry import RuleSource
    from agentotel.policies import Policy
    from agentotel.text.replies import ReplyReader

# With the interpreter's own exit, this keeps the delay under two seconds.
_EXIT_SECONDS = 1.5
_lock = threading.RLock()


def init(
    service_name: str | None = None,
    *,
    capture_content: bool | Literal["findings"] | None = None,
    whole_histories: bool | None = None,
    keep_failures: str | os.PathLike[str] | None = None,
    detect: bool | None = None,
    policy: "str | os.PathLike[str] | Policy | None" = None,
    halt_on: str | Collection[str] | None = None,
    rules: "RuleSource | Collection[RuleSource] | None" = None,
    risk_model: str | os.PathLike[str] | None = None,
    redact: Redactor | None = None,
    on_finding: Callable[[Finding], object] | None = None,
    integrations: Collection[str] | None = None,
    tracer_provider: TracerProvider | None = None,
    meter_provider: MeterProvider | None = None,
    serverless: bool | None = None,
    strict: bool | None = None,
    reply_reader: "ReplyReader | str | None" = None,
) -> None:
    """Start tracing and detection. A later call changes only the options that it gives.

    Args:
        service_name: Used when agentotel makes its own provider. Default: `OTEL_SERVICE_NAME`.
        capture_content: Export prompts, replies, arguments and results, or with "findings" only
            the evidence of findings. Default: off.
        whole_histories: Repeat even a long history on each model span. Default: off.
        keep_failures: A folder that gets each run with a finding, with content. Default: none.
        detect: Run the rules in this process. Default: on.
        policy: A policy file. One with a mistake raises `ValueError`. Default: `AGENTOTEL_POLICY`.
        halt_on: Kinds or rules whose finding halts the run with `RunHalted`.
        rules: Your own rules: classes, modules, or their names or files.
        risk_model: A file from `agentotel calibrate`. Default: `AGENTOTEL_RISK_MODEL`.
        redact: Rewrites each piece of captured text before it is exported.
        on_finding: Called with each finding, evidence included.
        integrations: The names of those to switch on. Default: all.
        tracer_provider: Default: the global one, or else our own with the `OTEL_*` exporters.
        meter_provider: Likewise, for metrics.
        serverless: Flush as each run ends. Default: on in AWS Lambda.
        strict: Raise agentotel's own faults instead of logging them. For tests.
        reply_reader: Labels the sentences of replies in place of the built-in model. A function
            or `MODULE:FUNCTION`. Default: `AGENTOTEL_REPLY_READER`.
    """
    current = runtime.active.settings if runtime.active else None
    analysis = settings.set_up_analysis(rules, risk_model, current)  # A policy may name a rule.
    enforcement = settings.enforcement(policy, halt_on, current)
    if settings.disabled(bool(enforcement)):
        return
    if reply_reader is None and current is None:
        reply_reader = os.environ.get("AGENTOTEL_REPLY_READER")
    if reply_reader:
        from agentotel.text.replies import use_reader

        use_reader(reply_reader)
    options: dict[str, Any] = {
        "service_name": service_name,
        "capture_content": capture_content,
        "whole_histories": whole_histories,
        "keep_failures": keep_failures,
        "detect": detect,
        "redact": redact,
        "on_finding": on_finding,
        "tracer_provider": tracer_provider,
        "meter_provider": meter_provider,
        "serverless": serverless,
        "strict": strict,
    }
    with _lock, guard:
        first = runtime.active is None
        active = configure(**settings.checked(options), **enforcement, **analysis)
        if first or integrations is not None:
            instrument([integrations] if isinstance(integrations, str) else integrations)
        warn_if_unenforced()
        preloader.begin(active.settings)


def configure(**changes: Any) -> Runtime:
    """Starts the runtime, or changes its settings."""
    active = runtime.active
    current = active.settings if active else settings.from_environment()
    new = replace(current, **changes)
    guard.strict = new.strict
    if active is None:
        active = runtime.active = Runtime(new, Providers(new, _check_foreign_spans))
        atexit.register(_at_exit)
        _drain_when_workers_exit(active.providers)
    elif new.destination != active.settings.destination:
        active.providers.choose(new)
    active.settings = new
    active.providers.keep_failures_in(new.keep_failures)
    if new.policy:
        active.policies.add(new.policy)
    return active


def _check_foreign_spans(provider: TracerProvider) -> None:
    from agentotel.sdk.tracing.other_vendors import foreign_spans  # It loads every dialect.

    foreign_spans.watch(provider)


def flush(timeout: float = 2.0) -> bool:
    """Send what is queued, waiting at most `timeout` seconds.

    Returns whether every span since the last flush was delivered.
    """
    with guard:
        active = runtime.active
        if active is None:
            return True
        active.loops.close_answered(0)
        return active.providers.flush(timeout)
    return False


def shutdown() -> None:
    """End open tool loops, flush, undo the integrations and forget the options and all content."""
    with _lock:
        if active := runtime.active:
            _drain(None, theirs=True)
            uninstrument()
            atexit.unregister(_at_exit)
            active.providers.stop()
            settings.undo_analysis(active.settings)
            runtime.active = None
            guard.strict = False
            if replies := sys.modules.get("agentotel.text.replies"):
                replies.use_reader(None)
            _forget_foreign_spans()
            active.forget_content()


def _forget_foreign_spans() -> None:
    """A span processor cannot be removed from its provider, so ours outlives the runtime."""
    module = sys.modules.get("agentotel.sdk.tracing.other_vendors")
    if processor := getattr(module, "foreign_spans", None):
        processor.forget_all()


def _at_exit() -> None:
    # The application's own providers flush themselves at exit.
    _drain(getattr(sys, "last_value", None), theirs=False)


def _drain(crash: BaseException | None, theirs: bool) -> None:
    if active := runtime.active:
        with guard:
            active.loops.close_idle(0, crash)
        with guard:
            active.providers.drain(_EXIT_SECONDS, theirs)


def _drain_when_workers_exit(providers: Providers) -> None:
    """A forked `multiprocessing` worker skips `atexit`, and runs only these finalizers."""
    from multiprocessing import parent_process, util

    def register(_: object) -> None:
        util.Finalize(None, _drain, (None, True), exitpriority=0)

    util.register_after_fork(providers, register)
    if parent_process():
        register(providers)


def _after_fork() -> None:
    global _lock
    _lock = threading.RLock()
    with guard:
        _forget_foreign_spans()
        if runtime.active:
            runtime.active.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
