"""Loads rules, prices and weights in the background, so that no step has to wait for them.

Python runs one thread at a time, so the loading waits until the application is idle, as it is
while a model answers. Whatever a step needs before then, it loads itself.
"""

import atexit
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context
from importlib import import_module

from agentotel.model import prices
from agentotel.model.forks import ForkGate
from agentotel.sdk import imports
from agentotel.sdk.settings import Settings
from agentotel.text import patterns

_POLL_SECONDS = 0.02
# A process that uses less than this share of a core is waiting for something.
_IDLE_SHARE = 0.25
_MAX_POLLS = 500
_IMPORT_POLL_SECONDS = 0.1
# The thread that forks, exits or imports may itself hold a lock that the loading waits for.
_PATIENCE_SECONDS = 2.0


def _load_rules() -> None:
    import_module("agentotel.analysis.engine")
    import_module("agentotel.formats.spans.findings")
    import_module("agentotel.analysis.registry").installed_entry_points()


def _load_parsers() -> None:
    import_module("yaml")
    import_module("rapidfuzz.fuzz")
    import_module("agentotel.analysis.history.schemas").violations({"type": "object"}, {})


def _load_metrics() -> None:
    import_module("opentelemetry.exporter.otlp.proto.http.metric_exporter")


def _load_reply_model() -> None:
    import_module("agentotel.text.replies").actions_named("")


def _load_result_model() -> None:
    import_module("agentotel.text.remarks").tells_of_refusal("Done", tool="", arguments="")


def _load_credential_search() -> None:
    credentials = import_module("agentotel.text.credentials")
    credentials.is_suspect("")
    credentials.mask_text("", "")


class Preloader:
    """Runs each load once in a process, on a thread that ends when all are done."""

    def __init__(self) -> None:
        self._pending: deque[Callable[[], None]] = deque()
        # A child would inherit the modules of the load under way half imported.
        self._gate = ForkGate(_PATIENCE_SECONDS)
        self._has_begun = False
        self._thread: threading.Thread | None = None

    def begin(self, settings: Settings) -> None:
        if self._has_begun:
            return
        self._has_begun = True
        self._pending.append(prices.load)
        if settings.tracer_provider is None and settings.meter_provider is None:
            self._pending.append(_load_metrics)
        if settings.capture_content:
            self._pending.append(_load_credential_search)
        if settings.detect:
            self._pending.appendleft(_load_rules)
            self._pending.append(_load_reply_model)
            self._pending.append(_load_result_model)
            self._pending.append(_load_parsers)
            self._pending.append(_load_credential_search)
        self._pending.append(patterns.compile_all)
        atexit.register(self._stop)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._restart)
        self._start_thread()

    def wait(self) -> None:
        """Returns once the loading is over, so that it cannot disturb a measurement."""
        if self._thread is not None:
            self._thread.join()

    def _start_thread(self) -> None:
        thread = threading.Thread(target=self._work, name="agentotel-preload", daemon=True)
        with suppress(RuntimeError):  # The platform has no thread to spare.
            Context().run(thread.start)
            self._thread = thread

    def _work(self) -> None:
        _wait_until_idle()
        for _ in range(_MAX_POLLS):
            if not self._pending:
                return
            # The short rest lets a waiting fork or import go first.
            _rest(0.001 if self._load_next() else _IMPORT_POLL_SECONDS)

    def _load_next(self) -> bool:
        """Returns `False` if another thread is importing, and nothing was loaded."""
        # A load that fails is tried again by the step that needs it, which reports it.
        with (
            self._gate.lock,
            suppress(Exception),
            imports.taking_turns(_PATIENCE_SECONDS) as may_import,
        ):
            if not may_import:
                return False
            self._pending.popleft()()
        return True

    def _restart(self) -> None:
        if self._pending:
            self._start_thread()

    def _stop(self) -> None:
        """The interpreter must not be torn down in the middle of an import."""
        self._pending.clear()
        self._gate.close()
        self._gate.open()


def _rest(seconds: float) -> None:
    """Applications' tests often replace `time.sleep`, and count its calls."""
    threading.Event().wait(seconds)


def _wait_until_idle() -> None:
    for _ in range(_MAX_POLLS):
        used = time.process_time()
        _rest(_POLL_SECONDS)
        if time.process_time() - used < _POLL_SECONDS * _IDLE_SHARE:
            return


preloader = Preloader()
