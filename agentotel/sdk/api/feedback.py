"""Names the current run, and records later how a person judged it."""

import re
from contextlib import suppress

from agentotel.model.faults import guard, logger
from agentotel.model.step import Step, StepKind
from agentotel.model.trial import FEEDBACK, OUTCOME, Labels
from agentotel.sdk import runtime, settings
from agentotel.sdk.content.capture import record_input
from agentotel.sdk.tracing.publisher import add_to_ended_run
from agentotel.sdk.tracing.step import enclosing

_RUN = re.compile(r"(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})")


def current_run() -> str | None:
    """Return a string that names the current run for `feedback`, or `None` outside a run.

    It holds the trace id and the root's span id, and no content.
    """
    live = enclosing()
    return f"{live.run.root.trace_id}-{live.run.root.span_id}" if live else None


def feedback(run: str | None, outcome: str | bool, comment: str | None = None) -> bool:
    """Record that a run was a `"success"` or a `"failure"`. The comment is content.

    The arguments often come from a browser, so a bad one raises nothing: it is logged without its
    value, and the result is `False`.
    """
    active = runtime.active
    if active is None:
        if not settings.disabled():
            logger.warning("feedback() is ignored: call agentotel.init() in this process first")
        return False
    ids = _RUN.fullmatch(run.strip().lower()) if isinstance(run, str) else None
    if ids is None:
        logger.warning("feedback() is ignored: the run is not a string from current_run()")
        return False
    judged = _read_outcome(outcome)
    if judged is None:
        logger.warning('feedback() is ignored: the outcome is neither "success" nor "failure"')
        return False
    with guard:
        step = Step(StepKind.OTHER, FEEDBACK, ids[1], parent_id=ids[2], run_id=ids[2])
        step.start = step.end = active.clock()
        step.attributes = {OUTCOME: judged}
        if comment is not None:
            record_input(step, comment)
        context = add_to_ended_run(active, step)
        if instruments := active.providers.instruments:
            instruments.record_feedback(judged, context)
        active.providers.run_ended(active.settings.serverless)
        return True
    return False


def _read_outcome(outcome: object) -> str | None:
    success = None
    with suppress(ValueError):
        success = Labels.read({OUTCOME: outcome}).success
    return {True: "success", False: "failure", None: None}[success]
