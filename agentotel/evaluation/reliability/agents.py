"""The part that each agent played in a run."""

from collections import defaultdict
from typing import NamedTuple, Self

from agentotel.analysis.history.calls import Call
from agentotel.model.run import Run
from agentotel.model.step import Step, StepKind

_UNNAMED = "assistant"
_NOTHING: frozenset[int] = frozenset()


class Part(NamedTuple):
    tools: frozenset[str]
    read: frozenset[int]
    """Hashes of the messages and results that it saw."""
    slipped: bool

    def merge(self, other: Self) -> "Part":
        return Part(self.tools | other.tools, self.read | other.read, self.slipped or other.slipped)


_ALONE = {slipped: Part(frozenset(), _NOTHING, slipped) for slipped in (False, True)}


def parts_of(run: Run, calls: list[Call]) -> dict[str, Part]:
    """A root that only starts other agents is a workflow around them, and no agent itself."""
    owners = _owners(run)
    working = [s for s in run.steps if s is not run.root and s.kind is not StepKind.OTHER]
    names = {owners[step.span_id] for step in working} or {owners[run.root.span_id]}
    slipped = {owners.get(finding.span_id) for finding in run.findings}
    slipped |= {owners[step.span_id] for step in working if step.error}
    slipped |= {owners[call.step.span_id] for call in calls if call.failed}
    if len(names) == 1 and run.root.message_index is not None:
        # A transcript is a whole trial, so no later run will bring an agent to compare with.
        return {name: _ALONE[name in slipped] for name in names}
    tools: dict[str, set[str]] = defaultdict(set)
    for call in calls:
        tools[owners[call.step.span_id]].add(call.name)
    read: dict[str, set[int]] = defaultdict(set)
    for step in working:
        read[owners[step.span_id]].update(map(hash, _texts(step)))
    if run.root.message_index is not None:
        # Its speakers share one conversation.
        read = dict.fromkeys(names, set().union(*read.values()))
    return {
        name: Part(frozenset(tools[name]), frozenset(read[name]), name in slipped)
        for name in sorted(names)
    }


def _texts(step: Step) -> list[str]:
    messages = [*(step.input_messages or ()), *([step.reply] if step.reply else ())]
    texts = [message.text for message in messages if message.role != "system"]
    if step.kind in (StepKind.TOOL, StepKind.RETRIEVAL) and step.output:
        texts.append(step.output)
    return [text for text in texts if text]


def _owners(run: Run) -> dict[str, str]:
    owners: dict[str, str] = {}
    speaker = _UNNAMED
    for step in sorted([run.root, *run.steps], key=lambda step: (step.start, -step.end)):
        if step.message_index is not None:
            speaker = (step.agent or _UNNAMED) if step.is_chat else speaker
            owners[step.span_id] = speaker
        elif step.kind is StepKind.AGENT:
            owners[step.span_id] = step.name
        else:
            owners[step.span_id] = step.agent or owners.get(step.parent_id or "", _UNNAMED)
    return owners
