"""The order in which rules are told of a run's steps."""

from dataclasses import replace

from agentotel.model.step import Step, StepKind

_MILLISECOND = 10**6

# Whether the step begins here or ends, and the step.
Event = tuple[bool, Step]


def _order(step: Step) -> tuple[int, int, str]:
    """A model call comes before the tools that it asks for, even those that run inside it."""
    if step.sequence is not None:
        return step.end, step.sequence, step.span_id
    if step.is_chat:
        return step.start, 1, step.span_id
    if step.kind is StepKind.TOOL and step.start % _MILLISECOND == 0:
        # JavaScript rounds each start down, so a tool seems to end after the next call began.
        return max(step.start, step.end - 2 * _MILLISECOND), 0, step.span_id
    return step.end, 0, step.span_id


def in_order(members: list[Step], agent: Step | None) -> list[Event]:
    """Rules take a step with no parent for the run's root, whatever spans lie around it."""
    if agent and agent.parent_id:
        members = [replace(s, parent_id=None) if s is agent else s for s in members]
    timed = [(_order(step), False, step) for step in members]
    timed += [
        ((step.start, -1, step.span_id), True, step)
        for step in members
        if step.kind is StepKind.AGENT and (step.emitter is None or step.input)
    ]
    return [event[1:] for event in sorted(timed, key=lambda event: event[0])]
