"""One model call, from its request to the last byte of its response."""

import json
import os
from contextlib import suppress
from time import time_ns
from typing import Any

import orjson

from agentotel.formats.fields import Json, pick
from agentotel.integration.endpoints import Endpoint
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
        self._events = endpoint.splitter() if self._assembler else None
        self._awaited = b""
        """A chunk that contains this is read at once."""
        if self._events and self._events.is_between_events:
            self._awaited = endpoint.last_event
        self._chunks: list[bytes] = []
        self._parsed_body: Json | None = None
        self._last_read = 0
        self._saw_last_event = False

    def __enter__(self) -> None:
        """Enter it for as long as the request takes."""

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if self.whole_body is not None:  # An error in parsing it is not the model call's.
            self._chunks.append(self.whole_body)
            self.complete()
        elif error is not None or not self.watched:
            self.end(error)

    def feed(self, chunk: bytes) -> None:
        """Takes the next part of the response's body."""
        self._last_read = time_ns()
        self._chunks.append(chunk)
        # Reading many events in one go is several times cheaper, so those that end nothing wait.
        if (
            chunk.find(self._awaited) >= 0
            or chunk.find(b'"error"') >= 0
            or not chunk.endswith(b"\n")  # What we look for may be cut in two.
            or len(self._chunks) > _MAX_WAITING_CHUNKS
        ):
            self._catch_up()
            if self._saw_last_event:
                self.end()

    def add_event(self, event: Json) -> None:
        """Takes the next event of a stream that the client has parsed."""
        if self._assembler is None:
            return
        self._last_read = time_ns()
        try:
            failed = "error" in event and self._failed(event)
            self._saw_last_event = failed or self._assembler.add(event)
        except Exception as error:
            guard.handle(error)
        if self._saw_last_event:
            self.end()

    def end_with(self, body: Json) -> None:
        """Takes a whole response that the client has parsed."""
        self._assembler = None
        self._parsed_body = body
        self.end()

    def _catch_up(self) -> None:
        """Gives the assembler the events that have waited."""
        if self._saw_last_event or self.live.ended:
            self._chunks = []
        if not (self._chunks and self._assembler and self._events):
            return
        waiting, self._chunks = self._chunks, []  # Another thread may be adding to them.
        add = self._assembler.add
        with guard:
            for data in self._events.feed(b"".join(waiting)):
                event = _parse(data)
                if event is None:
                    is_last = data.lstrip().startswith(b"[DONE]")
                else:
                    is_last = ("error" in event and self._failed(event)) or add(event)
                if is_last:
                    self._saw_last_event = True
                    return
        self._awaited = self._endpoint.last_event if self._events.is_between_events else b""

    def has_replied(self) -> bool:
        """Whether the reply is whole, though the stream may have more to say about it."""
        try:
            if self._assembler:
                self._catch_up()
                body: Json | None = self._assembler.body()
            else:
                body = self._parsed_body or _parse(b"".join(self._chunks))
            if body:
                if "error" in body:
                    self._failed(body)
                self._endpoint.read_response(self.step, body)
        except Exception as error:
            guard.handle(error)
        return self.step.finish_reason is not None

    def complete(self) -> None:
        """The whole body has been fed."""
        if self._assembler:
            self._chunks.append(b"\n\n")  # A server may leave its last event unterminated.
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
        if self.has_replied() or self._saw_last_event:
            error = None if isinstance(error, GeneratorExit) else error
        elif self._assembler and step.reply:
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


def _parse(data: bytes) -> Json | None:
    value: Any = None
    try:
        value = orjson.loads(data)
    except orjson.JSONDecodeError:
        if data.lstrip().startswith(b"{"):
            with suppress(ValueError):  # The clients accept half an emoji, and orjson does not.
                value = json.loads(data)
    return value if isinstance(value, dict) else None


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
