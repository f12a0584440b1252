"""Labels the runs of one attempt at a task, whose outcome is known only after they have ended."""

import time
from collections.abc import Callable
from typing import Any, Self

from opentelemetry.sdk.trace.id_generator import RandomIdGenerator

from agentotel.model import trial as names
from agentotel.model.faults import guard, logger
from agentotel.model.step import Step, StepKind
from agentotel.model.trial import Labels
from agentotel.sdk import runtime
from agentotel.sdk.api.records import Declared, labelled
from agentotel.sdk.runtime import start
from agentotel.sdk.tracing.publisher import add_to_ended_run
from agentotel.sdk.tracing.run_facts import RunFacts

NO_AGENT = "trial with no agent"
_ids = RandomIdGenerator()


class trial:
    """Use it in a `with` statement around the agent, and `record` how it went.

    An exception that leaves the block is a failure. `variant` is `baseline`, `fault`,
    `environment` or `prompt`. The labels are always exported.
    """

    def __init__(
        self, task_id: str | int, number: int | None = None, *, variant: str | None = None
    ) -> None:
        self.id = f"{time.time_ns():x}{_ids.generate_span_id():016x}"
        self._labels = {names.TASK: task_id, names.NUMBER: number, names.VARIANT: variant}
        self._labels[names.TRIAL_ID] = self.id
        self._verdict: dict[str, Any] = {}
        self._last_root: Step | None = None

    def record(self, *, outcome: bool | str | None = None, confidence: float | None = None) -> None:
        """`outcome` says whether it succeeded. `confidence` is the agent's own, from 0 to 1."""
        for name, value in {names.OUTCOME: outcome, names.CONFIDENCE: confidence}.items():
            if value is not None:
                self._verdict[name] = value

    def saw(self, step: Step) -> None:
        if step.kind is StepKind.AGENT and step.is_root:
            self._last_root = step

    def stand_in(self, step: Step, function: Callable[..., Any]) -> Callable[..., Any]:
        return function

    def __enter__(self) -> Self:
        self._declared = Declared(RunFacts(attributes=labelled(self._labels), trial=self))
        self._declared.__enter__()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, Exception):
            self.record(outcome=False)
        try:
            with guard:
                self._write_verdict()
        finally:
            self._declared.__exit__()

    def _write_verdict(self) -> None:
        active, root = runtime.active, self._last_root
        attributes = labelled(self._labels | self._verdict)
        try:
            success = Labels.read(attributes).success
        except ValueError as problem:
            logger.warning("a trial's %s", problem)
        else:
            if success is not None:
                attributes[names.OUTCOME] = "success" if success else "failure"
        if active is None:
            return
        if root is None:
            # No agent started, and that failure must be counted too.
            if live := start(Step(StepKind.AGENT, NO_AGENT)):
                live.run.add_facts(RunFacts(attributes=attributes))
                live.end()
            return
        step = Step(StepKind.OTHER, "trial outcome", root.trace_id, parent_id=root.span_id)
        # An instant inside the run, so that it adds nothing to the durations that backends compute.
        step.start = step.end = root.start
        step.run_id, step.attributes = root.run_id, attributes
        add_to_ended_run(active, step)
