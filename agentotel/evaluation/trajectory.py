"""The tool calls that an agent chose to make in a recorded run."""

from agentotel.analysis.engine import MAX_STEP_CONTENT
from agentotel.analysis.history.calls import Call
from agentotel.analysis.history.history import History
from agentotel.analysis.provenance.sources import Sources
from agentotel.model.run import Ending, Run
from agentotel.model.step import StepKind


def calls_of(run: Run) -> list[Call]:
    """In order, merged from messages and spans, without earlier turns and tools' own calls."""
    history = History(Sources(MAX_STEP_CONTENT), lambda hook, item: None)
    # A model call comes before the tools that it asks for, even those that run inside it.
    for step in sorted(run.steps, key=lambda step: step.start if step.is_chat else step.end):
        history.add(step)
    return [call for call in history.calls if not call.context]


def is_lone_call(run: Run) -> bool:
    """Inside a trial, that is the test's own: a set-up, or a look-up that verifies the outcome.

    A run whose root never came also starts with a call, but that is an agent's that was killed.
    """
    return run.root.kind is not StepKind.AGENT and run.ending is Ending.FINISHED
