"""Keeps the SDK's spans in memory, with their content, beside whatever it exports."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from agentotel.formats.spans.span import Span
from agentotel.sdk import runtime
from agentotel.sdk.api import lifecycle
from agentotel.sdk.patching import instrument
from agentotel.sdk.settings import Settings

Listener = Callable[[Span], None]


class _Tap:
    """One tap serves all trials, since they may overlap and end in any order."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._listeners: tuple[Listener, ...] = ()
        self._earlier: Listener | None = None
        self._own_settings: Settings | None = None

    def _take(self, span: Span) -> None:
        for listener in self._listeners:
            listener(span)
        if self._earlier:
            self._earlier(span)

    @contextmanager
    def listening(self, listener: Listener = lambda span: None) -> Iterator[None]:
        with self._lock:
            if not self._listeners:
                self._open()
            self._listeners += (listener,)
        try:
            yield
        finally:
            with self._lock:
                at = self._listeners.index(listener)
                self._listeners = self._listeners[:at] + self._listeners[at + 1 :]
                if not self._listeners:
                    self._close()

    def _open(self) -> None:
        active = runtime.active
        self._own_settings = None
        if active is None:
            active = lifecycle.configure(export=False)
            self._own_settings = active.settings
            instrument(None)
        self._earlier = active.recorder
        active.recorder = self._take

    def _close(self) -> None:
        if (active := runtime.active) is None:
            return
        active.recorder = self._earlier
        if active.settings is self._own_settings:
            lifecycle.shutdown()
        elif self._own_settings:
            lifecycle.configure(export=True)  # The application has since called `init()`.


listening = _Tap().listening
