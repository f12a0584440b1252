"""One model call, from its request to the last byte of its response."""

import json
import os
import time
from contextlib import suppress
from typing import Any

import orjson

from agentotel.formats.fields import Json, pick
from agentotel.integration.endpoints import Assembler, Endpoint
from agentotel.model import jsontext, token_counts
from agentotel.model.faults import guard
from agentotel.model.step import Step
from agentotel.sdk.tracing.step import LiveStep, describe_failure
from agentotel.sdk.tracing.tool_loops import ToolLoops

PROVIDER_ERROR = "provider_error"
_MAX_WAITING_CHUNKS = 256

unfinished: dict[LiveStep, "Exchange"] = {}


class Exchange:
    """No method raises, and the step ends once."""

    def __init__(self, live: LiveStep, endpoint: Endpoint, client: object, streamed: bool) -> None:
        self.live = live
        self.step = live.step
        """The response is read into this."""
        self.client_id = id(client)
        self.watched = False
        """The body is still to come, and whoever watches it will end the step."""
        self.whole_body: bytes | None = None
        """Read once the request returns, since a client's middleware may ask again."""
        self.streamed = streamed
        self._endpoint = endpoint
        self._assembler = endpoint.assembler() if streamed and endpoint.assembler else None
        self._events = endpoint.splitter()
        self._chunks: list[bytes] = []
        self._parsed_body: Json | None = None
        self._last_read = 0
        self._saw_last_event = False

    def __enter__(self) -> None:
        """Enter it for as long as the request takes."""

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if self.whole_body is not None:  # An error in parsing it is not the model call's.
            self.feed(self.whole_body)
            self.complete()
        elif error is not None or not self.watched:
            self.end(error)

    def feed(self, chunk: bytes) -> None:
        """Takes the next part of the response's body."""
        if self.live.ended:
            return
        self._last_read = time.time_ns()
        self._chunks.append(chunk)
        if self._assembler is None:
            return
        # Reading many events in one go is several times cheaper. These are whole, and end nothing.
        can_wait = (
            chunk.startswith((b"data:", b"event:"))
            and chunk.endswith(b"\n\n")
            and chunk.find(self._endpoint.last_event) < 0
            and chunk.find(b'"error"') < 0
            and len(self._chunks) < _MAX_WAITING_CHUNKS
        )
        if not can_wait:
            with guard:
                self._assemble(self._assembler)
            if self._saw_last_event:
                self.end()

    def add_event(self, event: Json) -> None:
        """Takes the next event of a stream that the client has parsed."""
        if self._assembler is None:
            return
        self._last_read = time.time_ns()
        with guard:
            self._saw_last_event = self._failed(event) or self._assembler.add(event)
        if self._saw_last_event:
            self.end()

    def end_with(self, body: Json) -> None:
        """Takes a whole response that the client has parsed."""
        self._assembler = None
        self._parsed_body = body
        self.end()

    def _assemble(self, assembler: Assembler) -> None:
        chunks, self._chunks = self._chunks, []
        for data in self._events.feed(b"".join(chunks)):
            if (
                data[:6] == b"[DONE]"
                or ("error" in (event := _parse(data)) and self._failed(event))
                or assembler.add(event)
            ):
                self._saw_last_event = True
                return

    def has_replied(self) -> bool:
        """Whether the reply is whole, though the stream may have more to say about it."""
        if self._assembler and self._chunks:
            with guard:
                self._assemble(self._assembler)
        with guard:
            self._read()
        return self.step.finish_reason is not None

    def complete(self) -> None:
        """The whole body has been fed."""
        if self._assembler:
            self.feed(b"\n\n")  # A server may leave its last event unterminated.
        self.end()

    def leave(self) -> None:
        """The application closed or dropped the response, perhaps long after it last read."""
        if not self.live.ended:
            self.step.end = self._last_read
            self.end(GeneratorExit())

    def end(self, error: BaseException | None = None) -> None:
        if unfinished.pop(self.live, None) is None:
            return
        step = self.step
        if self.has_replied():
            error = None if isinstance(error, GeneratorExit) else error
        elif self._assembler and not self._saw_last_event and step.reply:
            step.partial = True  # Half a tool call is not the model's mistake.
        self._drop_body()
        if error is not None:
            with guard:
                describe_failure(error, step)
                # The reply's error code is the surest sign of the cause, and the text may lack it.
                if code := pick(str, getattr(error, "body", None), "code"):
                    step.error_text = jsontext.well_formed(f"{code}: {step.error_text}")
        self.live.end()

    def _drop_body(self) -> None:
        self._chunks = []
        self._assembler = self.whole_body = self._parsed_body = None

    def _read(self) -> None:
        if self._assembler:
            body = self._assembler.body()
        else:
            body = self._parsed_body or _parse(b"".join(self._chunks))
        if body:
            self._failed(body)
            self._endpoint.read_response(self.step, body)

    def _failed(self, body: Json) -> bool:
        """A failure can come with status 200. Its code may quote content, as its text may."""
        if error := body.get("error"):
            record_provider_error(self.step, error)
        return bool(error)


class UsageWatch(Exchange):
    """Reads the provider's own token counts for a model call that a framework records and ends.

    A framework's copy of the counts loses fields, and adds up the running totals of a stream.
    """

    def __init__(
        self, live: LiveStep, request: Step, endpoint: Endpoint, client: object, streamed: bool
    ) -> None:
        super().__init__(live, endpoint, client, streamed)
        self.step = request
        self._done = False

    def leave(self) -> None:
        self.end()

    def end(self, error: BaseException | None = None) -> None:
        if self._done or self.live.ended:
            return
        self._done = True
        self.has_replied()
        self._drop_body()
        if self.step.input_tokens is not None:
            self.step.reply = None
            call = self.live.step
            token_counts.add_up(call, [*(call.billed_apart or ()), self.step])


def record_provider_error(step: Step, error: object) -> None:
    """Records a failure that a provider reported in a response with status 200."""
    step.error = PROVIDER_ERROR
    step.error_text = jsontext.as_text(error)


def _parse(data: bytes) -> Json:
    value: Any = None
    try:
        value = orjson.loads(data)
    except orjson.JSONDecodeError:
        with suppress(ValueError):  # The clients accept half an emoji, and orjson does not.
            value = json.loads(data)
    return value if isinstance(value, dict) else {}


def _leave_all() -> None:
    for exchange in unfinished.copy().values():
        exchange.leave()


def _read_so_far(live: LiveStep) -> None:
    if exchange := unfinished.get(live):
        exchange.has_replied()


ToolLoops.before_exit.append(_leave_all)
ToolLoops.stream_readers.append(_read_so_far)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=unfinished.clear)  # They are the parent's to end.
