"""The order in which rules are told of a run's steps.

Structure decides wherever it can: parents, step numbers, call ids and the histories that models
were sent. Times only order the steps that structure leaves open.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import starmap
from operator import gt, itemgetter

from agentotel.analysis.ordering.causes import causes, numbered_pairs
from agentotel.model.step import Step, StepKind
from agentotel.model.step_copies import changed

# Python 3.11 is slow to look a member up.
_AGENT = StepKind.AGENT
_TOOL = StepKind.TOOL
_MILLISECOND = 10**6

# Whether the step begins here or ends, and the step.
Event = tuple[bool, Step]
# Two places in a list of events, of which the first must stay before the second.
_Constraint = tuple[int, int]


def in_order(
    members: list[Step],
    agent: Step | None,
    tree: Mapping[str, Step] | None = None,
    offsets: Mapping[str, int] | None = None,
) -> list[Event]:
    """Rules take a step with no parent for the run's root, whatever spans lie around it.

    `tree` also has the spans between the members, and `offsets` corrects their clocks.
    """
    if agent and agent.parent_id:
        members = [changed(s, parent_id=None) if s is agent else s for s in members]
    holders = _holders(members, tree or {})
    holding = set(holders.values())
    timed = []
    for step in members:
        offset = offsets.get(step.span_id, 0) if offsets else 0
        time, rank = _time_and_rank(step)
        timed.append(((time + offset, rank, step.span_id), (False, step)))
        if step.kind is _AGENT or step.span_id in holding:
            timed.append(((step.start + offset, -1, step.span_id), (True, step)))
    timed.sort(key=itemgetter(0))
    events = [event for _, event in timed]
    constraints = _constraints(events, holders)
    if any(starmap(gt, constraints)):
        events = [events[place] for place in _reordered(len(events), constraints)]
    return [(begins, step) for begins, step in events if not begins or _has_request(step)]


def _has_request(step: Step) -> bool:
    return step.kind is _AGENT and bool(step.emitter is None or step.input)


def _time_and_rank(step: Step) -> tuple[int, int]:
    """A model call comes before the tools that it asks for, even those that run inside it."""
    if step.sequence is not None:
        return step.end, step.sequence
    if step.is_chat:
        return step.start, 1
    if step.kind is _TOOL and step.start % _MILLISECOND == 0:
        # JavaScript rounds each start down, so a tool seems to end after the next call began.
        return max(step.start, step.end - 2 * _MILLISECOND), 0
    return step.end, 0


def _holders(members: list[Step], tree: Mapping[str, Step]) -> dict[str, str]:
    """Return the id of the nearest agent or tool above each member, by the member's id."""
    nearest: dict[str, str | None] = {
        step.span_id: step.span_id for step in members if step.kind in (_AGENT, _TOOL)
    }
    if not nearest:
        return {}
    parents = {step.span_id: step.parent_id for step in members}
    found = {}
    for step in members:
        link = step.parent_id
        passed = []
        while link and link not in nearest:
            nearest[link] = None  # Also ends a cycle of parents.
            passed.append(link)
            link = tree[link].parent_id if link in tree else parents.get(link)
        holder = nearest[link] if link else None
        for span_id in passed:
            nearest[span_id] = holder
        if holder:
            found[step.span_id] = holder
    return found


def _constraints(events: list[Event], holders: dict[str, str]) -> list[_Constraint]:
    steps = []
    starts: dict[str, int] = {}
    ends: dict[str, int] = {}
    for place, (begins, step) in enumerate(events):
        if begins:
            starts[step.span_id] = place
        else:
            ends[step.span_id] = place
            steps.append(step)
    found = [(place, ends[own]) for own, place in starts.items()]
    starts = ends | starts
    for step in steps:
        if holder := holders.get(step.span_id):
            found.append((starts[holder], starts[step.span_id]))
            if step.sequence is None:  # A numbered step may be a stream that outlived its parent.
                found.append((ends[step.span_id], ends[holder]))
    for earlier, later in numbered_pairs(steps):
        found.append((ends[earlier.span_id], ends[later.span_id]))
    for cause, effect in causes(steps):
        found.append((ends[cause.span_id], starts[effect.span_id]))
    return found


def _reordered(count: int, constraints: list[_Constraint]) -> list[int]:
    """Return the places, each as early as its constraints allow."""
    followers = defaultdict(list)
    waiting_for: Counter[int] = Counter()
    for first, second in constraints:
        followers[first].append(second)
        waiting_for[second] += 1
    ready = [place for place in range(count) if not waiting_for[place]]
    by_time = iter(range(count))
    order: dict[int, None] = {}
    while len(order) < count:
        # When nothing is ready the constraints contradict each other, and time decides.
        place = heapq.heappop(ready) if ready else next(by_time)
        if place in order:
            continue
        order[place] = None
        for follower in followers[place]:
            waiting_for[follower] -= 1
            if not waiting_for[follower]:
                heapq.heappush(ready, follower)
    return list(order)
