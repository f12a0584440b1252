"""The first tool call at which a task's failing trials leave its passing ones."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable

from agentotel.evaluation.reliability.result import Difference, Parting
from agentotel.evaluation.reliability.samples import Action, Sample

_EXAMPLES = 3
_Key = Callable[[Action], Hashable]
_STAGES: tuple[tuple[Difference, _Key], ...] = (
    ("tool", lambda action: action.name),
    ("arguments", lambda action: action.arguments),
    ("result", lambda action: action.failed),
)


def partings(passing: list[Sample], failing: list[Sample]) -> list[Parting]:
    """A failing trial is followed for as long as any one passing trial did the same."""
    found: list[Parting] = []
    pending = [(0, 0, passing, failing)]
    while pending:
        index, stage, passing, failing = pending.pop()
        difference, key = _STAGES[stage]
        following = (index, stage + 1) if stage + 1 < len(_STAGES) else (index + 1, 0)
        taken, strays = _group(passing, index, key), []
        for choice, group in _group(failing, index, key).items():
            if choice is None:
                ending: Difference = "answer" if None in taken else "stopped"
                found.append(_parting(index, ending, taken.get(None, passing), group))
            elif choice in taken:
                pending.append((*following, taken[choice], group))
            elif difference == "arguments" and len(taken) == len(passing) > 1:
                strays += group  # No two passing trials agree on them, as with a fresh id.
            else:
                went_on = taken.keys() == {None}
                found.append(
                    _parting(index, "continued" if went_on else difference, passing, group)
                )
        if strays:
            pending.append((*following, passing, strays))
    return sorted(found, key=lambda parting: (parting.call, -len(parting.runs), parting.runs))


def _group(samples: list[Sample], index: int, key: _Key) -> dict[Hashable, list[Sample]]:
    groups: dict[Hashable, list[Sample]] = defaultdict(list)
    for sample in samples:
        groups[key(sample.actions[index]) if index < len(sample.actions) else None].append(sample)
    return groups


def _parting(
    index: int, difference: Difference, passing: list[Sample], failing: list[Sample]
) -> Parting:
    # A few hundred show what is usual, and a task may have many more.
    made = Counter(s.actions[index].text for s in passing[:200] if index < len(s.actions))
    usual, runs = [text for text, _ in made.most_common(_EXAMPLES)], [s.run for s in failing]
    if index >= len(failing[0].actions):
        return Parting(index + 1, difference, None, usual, runs)
    own = failing[0].actions[index]
    return Parting(index + 1, difference, own.text, usual, runs, own.span_id, own.message_index)
