"""Tells from a trace's structure whether more of a run is to come after the trace's root."""

from collections.abc import Iterable, Mapping
from enum import Enum, auto
from operator import attrgetter

from agentotel.model.step import Step, StepKind

# Python 3.11 is slow to look a member up.
_AGENT = StepKind.AGENT
_OTHER = StepKind.OTHER


class Awaiting(Enum):
    NOTHING = auto()
    EXPORT = auto()
    """Spans that have ended may be in an exporter's next batch."""
    WORK = auto()
    """The agent is still at work, behind a gateway or a reply such as "202 Accepted"."""


def after_root(steps: Mapping[str, Step], root: Step) -> Awaiting:
    is_detached = any_detached(steps.values(), steps)
    if _is_gateway(root) and (latest := _latest_with_no_agent(steps)):
        if is_detached or (_is_at_work(latest) and latest.end > root.end):
            return Awaiting.WORK
        if _is_at_work(latest) and not root.error:
            return Awaiting.EXPORT
    return Awaiting.EXPORT if is_detached else Awaiting.NOTHING


def outlives_root(steps: Mapping[str, Step], root: Step) -> bool:
    """Whether the work goes on under a span that has not ended, so the root is not its end."""
    if root.error or not _is_gateway(root):
        return False
    latest = _latest_with_no_agent(steps)
    return latest is not None and _is_at_work(latest) and any_detached(steps.values(), steps)


def _is_gateway(root: Step) -> bool:
    """Whether the root is no part of an agent. A framework's chain is one."""
    return root.kind is _OTHER and root.operation is None and root.run_id is None


def _latest_with_no_agent(steps: Mapping[str, Step]) -> Step | None:
    """Return the latest step, unless an agent that has ended holds it."""
    own = [step for step in steps.values() if step.kind is not _OTHER]
    latest = max(own, key=attrgetter("end"), default=None)
    link = latest
    for _ in steps:  # Parents may form a cycle.
        if link is None:
            break
        if link.kind is _AGENT:
            return None
        link = steps.get(link.parent_id or "")
    return latest


def _is_at_work(latest: Step) -> bool:
    """Whether the latest step is neither an answer nor a recorded pause."""
    if latest.interruption:
        return False
    if not latest.is_chat or latest.error:
        return True
    return bool(latest.reply.tool_calls) if latest.reply else latest.finish_reason == "tool_calls"


def any_detached(chosen: Iterable[Step], steps: Mapping[str, Step]) -> bool:
    """Whether a span is missing between the root and one of the chosen steps of an agent."""
    followed: set[str] = set()
    for step in chosen:
        if step.kind is _OTHER:
            continue
        link = step
        while link.span_id not in followed:
            followed.add(link.span_id)
            if link.parent_id is None or link.span_id == link.run_id:
                break
            if link.parent_id not in steps:
                return True
            link = steps[link.parent_id]
    return False
