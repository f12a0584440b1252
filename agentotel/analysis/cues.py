"""The facts of a run's structure that wake a rule. Most runs show few, so most rules sleep."""

from collections.abc import Callable
from enum import StrEnum
from typing import Any, TypeVar

from agentotel.analysis.history.calls import Answer, Call
from agentotel.model.step import Step, StepKind
from agentotel.text import tool_names

USUAL_FINISH_REASONS = (None, "stop", "tool_calls")
_Method = TypeVar("_Method", bound=Callable[..., None])


class Cue(StrEnum):
    """Something that a run has shown. It holds from then on, to the end of the run."""

    CALL = "call"
    """The history has a tool call, if only one of an earlier run."""
    ACTION = "action"
    """A call is not known to be a read."""
    FAILURE = "failure"
    """A call failed."""
    EMPTY_RESULT = "empty_result"
    DELEGATION = "delegation"
    """Work went to another agent: by a handoff, a tool call or an agent inside the run."""
    NAMED_AGENT = "named_agent"
    """A step says which agent made it."""
    OTHER_STEP = "other_step"
    """A step is no model call."""
    REASONING = "reasoning"
    """A step recorded a plan, a choice or a shortlist."""
    POLICY_CHECK = "policy_check"
    UNUSUAL_END = "unusual_end"
    """A step failed, was interrupted or has an unusual finish reason."""
    OFFERED_TOOLS = "offered_tools"
    """The model that gave an answer could have called a tool."""
    GROUNDS = "grounds"
    """An answer has results or documents that it can be held against."""
    SUSPICION = "suspicion"
    """A rule has held back a finding, which later events will settle."""


def wakes_on(*cues: Cue) -> Callable[[_Method], _Method]:
    """Declare that a rule's method has nothing to note or report until the run shows a cue.

    The method hears the event that shows the first of the cues, and every later one.
    """

    def declare(method: _Method) -> _Method:
        vars(method)["cues"] = frozenset(cues)
        return method

    return declare


def declared_for(method: Callable[[Any, Any], None]) -> frozenset[Cue]:
    return getattr(method, "cues", frozenset())


def shown_by_step(step: Step) -> list[Cue]:
    shown = []
    if step.kind is not StepKind.MODEL:
        shown.append(Cue.OTHER_STEP)
        if step.kind is StepKind.HANDOFF or (step.kind is StepKind.AGENT and not step.is_root):
            shown.append(Cue.DELEGATION)
        elif step.kind is StepKind.POLICY_CHECK:
            shown.append(Cue.POLICY_CHECK)
    if step.agent:
        shown.append(Cue.NAMED_AGENT)
    if step.plan is not None or step.chosen is not None or step.shortlist is not None:
        shown.append(Cue.REASONING)
    ended_early = step.error or step.error_text or step.interruption
    if ended_early or step.finish_reason not in USUAL_FINISH_REASONS:
        shown.append(Cue.UNUSUAL_END)
    return shown


def shown_by_call(call: Call) -> list[Cue]:
    shown = []
    if call.effect != "read":
        shown.append(Cue.ACTION)
    if call.failed:
        shown.append(Cue.FAILURE)
    if call.came_empty:
        shown.append(Cue.EMPTY_RESULT)
    if tool_names.delegates(call.name):
        shown.append(Cue.DELEGATION)
    return shown


def shown_by_answer(answer: Answer) -> list[Cue]:
    shown = []
    if answer.step.tools:
        shown.append(Cue.OFFERED_TOOLS)
    if answer.rests_on_results:
        shown.append(Cue.GROUNDS)
    return shown
