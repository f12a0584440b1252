"""Feedback waits beside the runs, since it may come at any time and must open none of them."""

import gzip
import zlib
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress

from agentotel.formats import dialects, files
from agentotel.model import attributes as names
from agentotel.model.run import Record, Run
from agentotel.model.step import Step, StepKind
from agentotel.model.trial import FEEDBACK, OUTCOME

_MAX_LIVE = 100_000
_MARK = f'"{FEEDBACK}"'.encode()


def outcome_in(record: Record) -> str | None:
    """Return the outcome that a record gives, if it is feedback."""
    step = record.body
    if isinstance(step, Step) and step.name == FEEDBACK and step.kind is StepKind.OTHER:
        outcome = (step.attributes or {}).get(OUTCOME)
        if outcome in ("success", "failure"):
            return str(outcome)
    return None


def in_file(name: str) -> Iterator[Record]:
    """Yield the feedback in a file. What is wrong with the file is left for its reader to say."""
    with suppress(OSError, EOFError, zlib.error), open(name, "rb") as file:
        lines = gzip.open(file) if file.peek(2).startswith(b"\x1f\x8b") else file  # noqa: SIM115
        if not any(_MARK in line for line in lines):
            return
        file.seek(0)
        for item in files.read(name, file):
            spans = item if isinstance(item, list) else []
            named = (span for span in spans if span.attributes.get(names.STEP_NAME) == FEEDBACK)
            yield from filter(outcome_in, map(dialects.read, named))


class Feedback:
    """The latest outcome that people gave each run."""

    def __init__(self) -> None:
        self._latest: OrderedDict[tuple[str, str | None], tuple[int, str]] = OrderedDict()
        self._seen: OrderedDict[str, None] = OrderedDict()

    def add(self, record: Record, outcome: str, live: bool) -> bool:
        """Return whether the feedback is new. A `live` stream has no end, so old ones are lost."""
        step = record.body
        assert isinstance(step, Step)
        if step.span_id in self._seen:
            return False
        self._seen[step.span_id] = None
        run = record.trace_id, record.run_id
        self._latest[run] = max(self._latest.get(run, (0, "")), (step.start, outcome))
        for remembered in (self._seen, self._latest):
            if live and len(remembered) > _MAX_LIVE:
                remembered.popitem(last=False)
        return True

    def label(self, run: Run) -> None:
        """Make the feedback the run's `outcome` label, in place of any that it had."""
        given = self._latest.get((run.root.trace_id, run.root.run_id))
        if given is None:
            return
        for step in (run.root, *run.steps):
            labels = step.attributes or {}
            if step is run.root or OUTCOME in labels:
                step.attributes = labels | {OUTCOME: given[1]}
