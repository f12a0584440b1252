"""The first tool call at which a task's failing trials leave its passing ones."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable

from agentotel.evaluation.contrast import contrast
from agentotel.evaluation.reliability.result import Address, Difference, Divergence
from agentotel.evaluation.reliability.samples import Action, Sample

_EXAMPLES = 3
_SHOWN = 200
_Key = Callable[[Action], Hashable]
_STAGES: tuple[tuple[Difference, _Key], ...] = (
    ("tool", lambda action: action.name),
    ("arguments", lambda action: action.arguments),
    ("result", lambda action: action.failed),
)


def divergences(passing: list[Sample], failing: list[Sample]) -> list[Divergence]:
    """A failing trial is followed for as long as any one passing trial did the same."""
    found: list[Divergence] = []
    pending = [(0, 0, passing, failing)]
    while pending:
        index, stage, passing, failing = pending.pop()
        difference, key = _STAGES[stage]
        following = (index, stage + 1) if stage + 1 < len(_STAGES) else (index + 1, 0)
        taken = _group(passing, index, key)
        strays = []
        for choice, group in _group(failing, index, key).items():
            if choice is None:
                ending: Difference = "answer" if None in taken else "stopped"
                found.append(_divergence(index, ending, taken.get(None, passing), group))
            elif choice in taken:
                pending.append((*following, taken[choice], group))
            elif difference == "arguments" and len(taken) == len(passing) > 1:
                strays += group  # No two passing trials agree on them, as with a fresh id.
            elif taken.keys() == {None}:
                found.append(_divergence(index, "continued", passing, group))
            else:
                found.append(_divergence(index, difference, passing, group))
        if strays:
            pending.append((*following, passing, strays))
    return sorted(found, key=lambda each: (each.call, -len(each.runs), each.runs))


def _group(samples: list[Sample], index: int, key: _Key) -> dict[Hashable, list[Sample]]:
    groups: dict[Hashable, list[Sample]] = defaultdict(list)
    for sample in samples:
        groups[key(sample.actions[index]) if index < len(sample.actions) else None].append(sample)
    return groups


def _divergence(
    index: int, difference: Difference, passing: list[Sample], failing: list[Sample]
) -> Divergence:
    # A few hundred show what is usual, and a task may have many more.
    made = [s.actions[index] for s in passing[:200] if index < len(s.actions)]
    counts = Counter((action.name, action.raw_arguments) for action in made)
    usual = [call for call, _ in counts.most_common(_EXAMPLES)]
    own = None
    if index < len(failing[0].actions):
        action = failing[0].actions[index]
        own = action.name, action.raw_arguments
    places = [_address(sample, index) for sample in failing]
    examples = (
        action.address for action in made if (action.name, action.raw_arguments) == usual[0]
    )
    return Divergence(
        call=index + 1,
        difference=difference,
        failing=_shown(own, usual[0] if usual else None) if own else None,
        passing=list(dict.fromkeys(_shown(call, own) for call in usual)),
        runs=[place.run for place in places],
        run_keys=[place.run_key for place in places],
        span_id=places[0].span_id,
        message_index=places[0].message_index,
        passing_at=next(examples, passing[0].last_turn),
    )


def _address(sample: Sample, index: int) -> Address:
    return sample.actions[index].address if index < len(sample.actions) else sample.last_turn


def _shown(call: tuple[str, str], other: tuple[str, str] | None) -> str:
    """Each call is a tool's name and its arguments. Only calls to one tool are contrasted."""
    name, arguments = call
    against = other[1] if other and other[0] == name else arguments
    return f"{name}({contrast(arguments, against, _SHOWN)})"
