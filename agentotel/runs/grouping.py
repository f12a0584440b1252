"""Groups a trace's steps by run. A trace holds several when it has several outermost agents."""

from agentotel.model.step import Step, StepKind
from agentotel.runs import awaiting

# Python 3.11 is slow to look a member up.
_AGENT = StepKind.AGENT
_OTHER = StepKind.OTHER
_TOOL = StepKind.TOOL

Groups = dict[str | None, tuple[Step | None, list[Step]]]
"""For each run, the agent of another vendor that holds it, if there is one, and its steps."""


def is_root(step: Step, run_id: str | None) -> bool:
    return step.span_id == run_id if run_id else step.is_root


def by_run(spans: dict[str, Step], run_id: str | None, tools_apart: bool) -> Groups:
    """`tools_apart` gives the tools that are under no agent a group for each parent."""
    steps = [step for step in spans.values() if step.kind is not _OTHER]
    roots = [step for step in spans.values() if step.kind is _OTHER and is_root(step, run_id)]
    if run_id:
        return {None: (None, steps + roots)} if steps else {}
    if steps and not tools_apart and _AGENT not in [step.kind for step in steps]:
        return {None: (None, steps + roots)}
    outermost = _outermost_agents(spans)
    agents = {outermost[step.span_id] for step in steps}
    if len(agents) == 1 and (only := next(iter(agents))):
        return {None: (spans[only], steps)}
    ended = [spans[agent] for agent in agents if agent]
    loose = [step for step in steps if outermost[step.span_id] is None]
    # An agent that is known to be outermost cannot be inside the one that is still at work.
    several = len(ended) > 1 or (
        bool(ended)
        and not awaiting.any_detached(ended, spans)
        and awaiting.any_detached(loose, spans)
        and ended[0].parent_id is not None
    )
    groups: Groups = {}
    for step in steps:
        if several and (agent := outermost[step.span_id]):
            groups.setdefault(agent, (spans[agent], []))[1].append(step)
        else:
            key = step.parent_id if tools_apart and step.kind is _TOOL else None
            groups.setdefault(key, (None, []))[1].append(step)
    if None in groups:
        groups[None][1].extend(roots)
    return groups


def _outermost_agents(steps: dict[str, Step]) -> dict[str, str | None]:
    found: dict[str, str | None] = {}
    for step in steps.values():
        chain: list[Step] = []
        link: Step | None = step
        while link and link.span_id not in found:
            found[link.span_id] = None  # Also ends a cycle of parents.
            chain.append(link)
            link = steps.get(link.parent_id or "")
        agent = found[link.span_id] if link else None
        for member in reversed(chain):
            agent = agent or (member.span_id if member.kind is _AGENT else None)
            found[member.span_id] = agent
    return found
