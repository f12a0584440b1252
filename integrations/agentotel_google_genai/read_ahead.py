"""Reads a streamed reply to its end before the client runs a function that it calls.

The client would run the function in mid-stream, when neither the rules nor a policy have seen the
model call that asked for it. It still gets the same chunks, and any error, in the same order.
"""

from collections import deque
from contextvars import ContextVar
from typing import Any
from weakref import ref

from agentotel.integration import Patches

_CLIENT = "google.genai._api_client"
# Weak, so that a context does not keep a dropped stream open.
_latest: "ContextVar[ref[_Buffered] | None]" = ContextVar("agentotel.gemini_stream", default=None)


def buffer_streams(patches: Patches) -> None:
    patches.wrap(_CLIENT, "BaseApiClient.request", _forget_stream)
    patches.wrap(_CLIENT, "BaseApiClient.async_request", _forget_stream)
    patches.wrap(_CLIENT, "BaseApiClient.request_streamed", _buffer)
    patches.wrap(_CLIENT, "BaseApiClient.async_request_streamed", _buffer_async)


def _forget_stream(wrapped: Any, _: object, args: Any, kwargs: Any) -> Any:
    """The calls of a whole reply have nothing to do with a stream that is still being read."""
    _latest.set(None)
    return wrapped(*args, **kwargs)


def _buffer(wrapped: Any, _: object, args: Any, kwargs: Any) -> Any:
    return _Stream(wrapped(*args, **kwargs))


async def _buffer_async(wrapped: Any, _: object, args: Any, kwargs: Any) -> Any:
    return _AsyncStream(await wrapped(*args, **kwargs))


def finish_stream() -> None:
    stream = _stream_being_read()
    if isinstance(stream, _Stream):
        stream.read_ahead()


async def finish_stream_async() -> None:
    stream = _stream_being_read()
    if isinstance(stream, _AsyncStream):
        await stream.read_ahead()


def _stream_being_read() -> "_Buffered | None":
    latest = _latest.get()
    return latest() if latest else None


class _Buffered:
    def __init__(self, chunks: Any) -> None:
        self._chunks = chunks
        self._waiting: deque[Any] = deque()

    def _take_waiting(self) -> Any:
        chunk = self._waiting.popleft()
        if isinstance(chunk, Exception):
            raise chunk
        return chunk


class _Stream(_Buffered):
    def __iter__(self) -> "_Stream":
        return self

    def __next__(self) -> Any:
        _latest.set(ref(self))
        return self._take_waiting() if self._waiting else next(self._chunks)

    def close(self) -> None:
        self._chunks.close()

    def read_ahead(self) -> None:
        try:
            for chunk in self._chunks:
                self._waiting.append(chunk)
        except Exception as error:
            self._waiting.append(error)


class _AsyncStream(_Buffered):
    def __aiter__(self) -> "_AsyncStream":
        return self

    async def __anext__(self) -> Any:
        _latest.set(ref(self))
        return self._take_waiting() if self._waiting else await anext(self._chunks)

    async def aclose(self) -> None:
        await self._chunks.aclose()

    async def read_ahead(self) -> None:
        try:
            async for chunk in self._chunks:
                self._waiting.append(chunk)
        except Exception as error:
            self._waiting.append(error)
