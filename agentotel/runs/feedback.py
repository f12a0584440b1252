"""Feedback waits beside the runs, since it may come at any time and must open none of them."""

from collections import OrderedDict

from agentotel.model.run import Record, Run
from agentotel.model.step import Step, StepKind
from agentotel.model.trial import FEEDBACK, OUTCOME

_MAX_LIVE = 100_000


def outcome_in(record: Record) -> str | None:
    """Return the outcome that a record gives, if it is feedback."""
    step = record.body
    if isinstance(step, Step) and step.name == FEEDBACK and step.kind is StepKind.OTHER:
        outcome = (step.attributes or {}).get(OUTCOME)
        if outcome in ("success", "failure"):
            return str(outcome)
    return None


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
