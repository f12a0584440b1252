"""Estimates how far each host's clock is off, from spans that lie outside their parents."""

from collections import defaultdict
from collections.abc import Mapping

from agentotel.model.step import Step, StepKind


def offsets(steps: Mapping[str, Step], resources: Mapping[str, object]) -> dict[str, int]:
    """Return the nanoseconds to add to each span's times, by its id, for those that need any."""
    listed = list(resources.values())
    if not listed or listed.count(listed[0]) == len(listed):
        return {}
    children: dict[str | None, list[Step]] = defaultdict(list)
    for step in steps.values():
        children[step.parent_id if step.parent_id in steps else None].append(step)
    found: dict[str, int] = {}
    pending = list(children[None])
    while pending:
        parent = pending.pop()
        pending += children[parent.span_id]
        inherited = found.get(parent.span_id, 0)
        by_host: dict[str, list[Step]] = defaultdict(list)
        for child in children[parent.span_id]:
            resource = resources[child.span_id]
            if resource != resources[parent.span_id]:
                by_host[str(resource)].append(child)
            elif inherited:
                found[child.span_id] = inherited
        for remote in by_host.values():
            if offset := _offset_into(parent, inherited, remote):
                found |= {child.span_id: offset for child in remote}
    return found


def _offset_into(parent: Step, parent_offset: int, children: list[Step]) -> int:
    """Return the least shift that puts one host's spans inside their parent."""
    if parent.kind is StepKind.OTHER and parent.parent_id is None:
        return 0  # A gateway may answer long before the work is done.
    at_least = parent.start + parent_offset - min(child.start for child in children)
    at_most = parent.end + parent_offset - max(child.end for child in children)
    return max(at_least, min(0, at_most))
