"""The runs that a Jaeger server holds, read through its query API."""

import time
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import urlsplit

import orjson
import requests

from agentotel.analysis.rule import Policy
from agentotel.formats import dialects
from agentotel.formats.otlp import jaeger
from agentotel.formats.spans.span import FormatError
from agentotel.model.faults import Guard
from agentotel.model.run import Run
from agentotel.runs.files import Digest, Progress
from agentotel.runs.table import IDLE_SECONDS, RunTable

PAGE_TRACES = 500
_TIMEOUT_SECONDS = 60


class _QueryError(Exception):
    """Jaeger did not answer a search with traces."""


class JaegerRuns:
    """The runs of a service that began in the last `seconds`, to iterate once.

    The API has no cursor, and stores differ in which traces they give when there are too many.
    So a window that fills a page is halved, until each part fits.
    """

    def __init__(
        self, url: str, service: str, seconds: float, policy: Policy | None, progress: Progress
    ) -> None:
        self.bad_input = False
        self.is_partial = False
        """Some of the window's traces could not be read."""
        self._url = f"{url.rstrip('/')}/api/traces"
        self._service = service
        self._policy = policy
        self._progress = progress
        self._on_fault = Guard().handle
        self._end = time.time_ns() // 1000
        self._start = max(self._end - int(seconds * 1e6), 1)

    def __iter__(self) -> Iterator[Run]:
        count = 0
        with self._progress.showing([]), requests.Session() as session:
            try:
                for trace in self._traces(session):
                    for run in self._runs_in(trace):
                        count += 1
                        yield run
            except _QueryError as error:
                self._note_gap(str(error))
        if not (count or self.is_partial):
            self._progress.say(f"Jaeger has no runs of the service {self._service} in that time")
        self.bad_input = not count

    def map(self, digest: Callable[[Run], Digest]) -> Iterator[Digest]:
        return map(digest, self)

    def _traces(self, session: requests.Session) -> Iterator[Any]:
        seen: set[str] = set()
        windows = [(self._start, self._end)]
        while windows:
            start, end = windows.pop()
            page = self._search(session, start, end)
            for trace in page:
                if trace["traceID"] not in seen:
                    seen.add(trace["traceID"])
                    yield trace
            if len(page) < PAGE_TRACES:
                self._progress.set_share((self._end - start) / (self._end - self._start))
            elif end - start > 1:
                middle = (start + end) // 2
                windows += [(start, middle), (middle, end)]
            else:
                self._note_gap(f"more than {PAGE_TRACES} traces have the same start time")

    def _search(self, session: requests.Session, start: int, end: int) -> list[Any]:
        query: dict[str, Any] = {
            "service": self._service,
            "start": start,
            "end": end,
            "limit": PAGE_TRACES,
        }
        try:
            response = session.get(self._url, params=query, timeout=_TIMEOUT_SECONDS)
        except requests.RequestException as error:
            # The error's own text repeats the URL, which may hold a password.
            host = urlsplit(self._url).hostname
            raise _QueryError(f"{host} cannot be reached ({type(error).__name__})") from None
        if not response.ok:
            raise _QueryError(f"the search failed with HTTP status {response.status_code}")
        try:
            body = orjson.loads(response.content)
            traces = [trace for trace in body["data"] or () if trace["traceID"]]
        except (ValueError, KeyError, TypeError):
            raise _QueryError(
                "the reply is not from Jaeger's query API; give its UI's URL"
            ) from None
        if body.get("errors"):
            self._note_gap("the search failed for some traces")
        return traces

    def _runs_in(self, trace: Any) -> Iterator[Run]:
        try:
            spans = jaeger.read(trace)
        except FormatError as error:
            self._note_gap(f"trace {trace['traceID']}: {error}")
            return
        table = RunTable(on_fault=self._on_fault, policy=self._policy)
        table.add(map(dialects.read, spans), now=0, live=False)
        last_span = max((span.end for span in spans), default=0)
        may_be_running = last_span / 1e9 > self._end / 1e6 - IDLE_SECONDS
        for closed in table.close_all(cut_short=may_be_running).closed:
            # A late span, such as feedback, brings an older run's trace into the window.
            if closed.run.root.start >= self._start * 1000:
                yield closed.run

    def _note_gap(self, cause: str) -> None:
        self.is_partial = True
        self._progress.say(f"Jaeger: {cause}")
