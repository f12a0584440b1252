"""Watches an httpx response's body go by, at the pace that the application reads it.

Every way to read a body (a stream, its helpers, `iter_lines`, `read`) goes through `iter_bytes`,
so the application keeps the client's own objects.
"""

import threading
import weakref
from collections.abc import Iterator
from functools import partial
from typing import Any

import wrapt

from agentotel.integration.exchange import Exchange
from agentotel.sdk.patching import Patches


class Bodies:
    def __init__(self, patches: Patches) -> None:
        self._patches = patches
        self._lock = threading.Lock()
        self._hooked: set[type] = set()
        # Weak, so that a dropped response is freed as early as it would have been.
        self._readings: weakref.WeakKeyDictionary[Any, _Reading] = weakref.WeakKeyDictionary()

    def watch(self, response: Any, exchange: Exchange) -> None:
        if response.is_closed:
            exchange.whole_body = response.content
            return
        # A client may be built on httpx or on httpx2, and only its responses say which.
        owner = next(cls for cls in reversed(type(response).__mro__) if "iter_bytes" in vars(cls))
        if owner not in self._hooked:
            self._hook(owner)
        self._readings[response] = _Reading(exchange)
        weakref.finalize(response, exchange.leave).atexit = False
        exchange.watched = True

    def _hook(self, owner: type) -> None:
        hooks: dict[str, Any] = {
            "iter_bytes": partial(self._iterate, _chunks),
            "aiter_bytes": partial(self._iterate, _AsyncChunks),
            "close": self._close,
            "aclose": self._close,
        }
        with self._lock:
            if owner not in self._hooked:
                for name, hook in hooks.items():
                    self._patches.wrap(owner.__module__, f"{owner.__name__}.{name}", hook)
                self._hooked.add(owner)

    def _iterate(self, watch: Any, wrapped: Any, response: Any, args: Any, kwargs: Any) -> Any:
        chunks, reading = wrapped(*args, **kwargs), self._readings.get(response)
        return watch(chunks, reading) if reading else chunks

    def _close(self, wrapped: Any, response: Any, args: Any, kwargs: Any) -> Any:
        if reading := self._readings.get(response):
            reading.closed()
        return wrapped(*args, **kwargs)


class _Reading:
    """Ends the exchange when the body ends or fails."""

    def __init__(self, exchange: Exchange) -> None:
        self.exchange = exchange
        self.inside = False
        """A read is under way."""

    def stopped(self, error: BaseException) -> None:
        self.inside = False
        if isinstance(error, StopIteration | StopAsyncIteration):
            self.exchange.complete()
        else:
            self.exchange.end(error)

    def closed(self) -> None:
        # httpx closes a response itself, just before a read reports the end or a failure.
        if not self.inside:
            self.exchange.leave()


def _chunks(chunks: Iterator[bytes], reading: _Reading) -> Iterator[bytes]:
    feed = reading.exchange.feed
    reading.inside = True
    try:
        for chunk in chunks:
            reading.inside = False
            feed(chunk)
            yield chunk
            reading.inside = True
    except BaseException as error:
        if reading.inside:  # Otherwise the reader has only stopped iterating.
            reading.stopped(error)
        raise
    reading.stopped(StopIteration())


class _AsyncChunks(wrapt.ObjectProxy):  # type: ignore[type-arg]
    """Not a generator of our own, which the event loop would close in a race with the real one."""

    def __init__(self, chunks: Any, reading: _Reading) -> None:
        super().__init__(chunks)
        self._self_reading = reading

    def __aiter__(self) -> "_AsyncChunks":
        return self

    async def __anext__(self) -> bytes:
        reading = self._self_reading
        reading.inside = True
        try:
            chunk: bytes = await anext(self.__wrapped__)
        except BaseException as error:
            reading.stopped(error)
            raise
        reading.inside = False
        reading.exchange.feed(chunk)
        return chunk
