"""Watches a response go by, at the pace that the application reads it.

The methods of the response's class are wrapped, so the application keeps the client's own objects.
"""

import threading
import weakref
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import wrapt

from agentotel.integration.exchange import Exchange
from agentotel.model.faults import guard
from agentotel.sdk.patching import Patches


class Streams:
    """Watches one library's responses.

    `read` and `read_async` name the methods that return an iterator over a response's chunks, or
    they are `__next__` and `__anext__`.
    """

    def __init__(self, patches: Patches, read: str, read_async: str) -> None:
        self._patches = patches
        self._hooks: dict[str, Any] = {"close": self._close, "aclose": self._close}
        if read == "__next__":
            self._hooks[read] = partial(self._advance, _next)
            self._hooks[read_async] = partial(self._advance, _next_async)
        else:
            self._hooks[read] = partial(self._iterate, _chunks)
            self._hooks[read_async] = partial(self._iterate, _AsyncChunks)
        self._lock = threading.Lock()
        self._seen: set[type] = set()
        self._hooked: set[tuple[type, str]] = set()
        # Weak, so that a dropped response is freed as early as it would have been.
        self._readings: weakref.WeakKeyDictionary[Any, _Reading] = weakref.WeakKeyDictionary()

    def watch(
        self,
        response: Any,
        exchange: Exchange,
        feed: Callable[[Any], None],
        before_end: Callable[[], None] | None = None,
    ) -> None:
        """Gives each chunk to `feed`. Neither callback may hold the response, or it would stay."""
        if type(response) not in self._seen:
            self._hook(type(response))
        reading = self._readings[response] = _Reading(exchange, feed, before_end)
        weakref.finalize(response, reading.leave).atexit = False
        exchange.watched = True

    def _hook(self, kind: type) -> None:
        """Only a response says which class it has: a client may be built on httpx or on httpx2."""
        with self._lock:
            for name, hook in self._hooks.items():
                owner = next((base for base in kind.__mro__ if name in vars(base)), None)
                if owner and (owner, name) not in self._hooked:
                    self._patches.wrap(owner, name, hook)
                    self._hooked.add((owner, name))
            self._seen.add(kind)

    def _iterate(self, watch: Any, wrapped: Any, response: Any, args: Any, kwargs: Any) -> Any:
        chunks = wrapped(*args, **kwargs)
        reading = self._readings.get(response)
        if reading is None or reading.inside:  # A subclass may be calling its base.
            return chunks
        return watch(chunks, reading)

    def _advance(self, watch: Any, wrapped: Any, response: Any, args: Any, kwargs: Any) -> Any:
        reading = self._readings.get(response)
        if reading is None or reading.inside:
            return wrapped()
        return watch(wrapped, reading)

    def _close(self, wrapped: Any, response: Any, args: Any, kwargs: Any) -> Any:
        reading = self._readings.get(response)
        # A client closes a response itself, just before a read reports the end or a failure.
        if reading and not reading.inside:
            reading.leave()
        return wrapped(*args, **kwargs)


class _Reading:
    """Ends the exchange when the response ends or fails."""

    def __init__(
        self, exchange: Exchange, feed: Callable[[Any], None], before_end: Callable[[], None] | None
    ) -> None:
        self._exchange = exchange
        self.feed = feed
        self._before_end = before_end
        self.inside = False
        """A read is under way."""

    def stopped(self, error: BaseException) -> None:
        self.inside = False
        self._prepare_end()
        if isinstance(error, StopIteration | StopAsyncIteration):
            self._exchange.complete()
        else:
            self._exchange.end(error)

    def leave(self) -> None:
        self._prepare_end()
        self._exchange.leave()

    def _prepare_end(self) -> None:
        if self._before_end:
            with guard:
                self._before_end()


def _chunks(chunks: Iterator[Any], reading: _Reading) -> Iterator[Any]:
    feed = reading.feed
    reading.inside = True
    try:
        for chunk in chunks:
            reading.inside = False
            try:  # `with guard` would add two calls to every chunk.
                feed(chunk)
            except Exception as error:
                guard.handle(error)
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
        self._self_read = chunks.__anext__
        self._self_reading = reading

    def __aiter__(self) -> "_AsyncChunks":
        return self

    def __anext__(self) -> Any:
        return _next_async(self._self_read, self._self_reading)


def _next(read: Callable[[], Any], reading: _Reading) -> Any:
    reading.inside = True
    try:
        chunk = read()
    except BaseException as error:
        reading.stopped(error)
        raise
    reading.inside = False
    try:
        reading.feed(chunk)
    except Exception as error:
        guard.handle(error)
    return chunk


async def _next_async(read: Callable[[], Any], reading: _Reading) -> Any:
    reading.inside = True
    try:
        chunk = await read()
    except BaseException as error:
        reading.stopped(error)
        raise
    reading.inside = False
    try:
        reading.feed(chunk)
    except Exception as error:
        guard.handle(error)
    return chunk
