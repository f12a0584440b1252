"""Success by depth and by number of agents, and how agents fail together."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import combinations, groupby

from agentotel.evaluation.reliability.agents import Part
from agentotel.evaluation.reliability.formulas import mean
from agentotel.evaluation.reliability.intervals import rate
from agentotel.evaluation.reliability.result import Coupling, Delegation, Rate
from agentotel.evaluation.reliability.samples import Sample

_DEPTHS = 0, 1, 2, 3, 4, 5, 7, 10, 15, 25, 50
# Past this, a run's agents are a swarm of workers, and their pairs grow with the square.
_MAX_PAIRED = 32


def by_depth(samples: Sequence[Sample]) -> list[Rate]:
    known = [sample for sample in samples if not sample.hides_calls]
    return _rates(known, lambda s: bisect_right(_DEPTHS, len(s.actions)) - 1, _depth_label)


def _depth_label(index: int) -> str:
    if index + 1 == len(_DEPTHS):
        return f"{_DEPTHS[index]}+"
    low, high = _DEPTHS[index], _DEPTHS[index + 1] - 1
    return str(low) if low == high else f"{low}-{high}"


def by_agents(samples: Sequence[Sample]) -> list[Rate]:
    return _rates(samples, lambda sample: len(sample.agents), str)


def _rates(
    samples: Sequence[Sample], key: Callable[[Sample], int], label: Callable[[int], str]
) -> list[Rate]:
    groups = groupby(sorted(samples, key=key), key)
    return [rate(label(number), [sample.success for sample in group]) for number, group in groups]


def delegation(rates: list[Rate]) -> list[Delegation]:
    """Compares the rates of `by_agents` with those of agents that fail independently."""
    alone = next((group.rate for group in rates if group.label == "1"), None)
    found = []
    for group in rates:
        if (agents := int(group.label)) > 1:
            failing = 1 - group.rate
            independent = None if alone is None else 1 - alone**agents
            amplification = failing / independent if independent else None
            found.append(Delegation(agents, group.runs, failing, independent, amplification))
    return found


def coupling(samples: Sequence[Sample]) -> list[Coupling]:
    """The pairs that slip together most beyond chance come first."""
    together: dict[tuple[str, str], list[tuple[Part, Part]]] = defaultdict(list)
    for sample in samples:
        for first, second in combinations(sorted(sample.agents)[:_MAX_PAIRED], 2):
            together[first, second].append((sample.agents[first], sample.agents[second]))
    pairs = [_couple(names, parts) for names, parts in together.items()]
    return sorted(
        pairs, key=lambda c: (c.expected_together - c.slipped_together, -c.runs, c.agents)
    )


def _couple(names: tuple[str, str], parts: list[tuple[Part, Part]]) -> Coupling:
    firsts, seconds = zip(*parts, strict=True)
    tools = [{tool for part in side for tool in part.tools} for side in (firsts, seconds)]
    slips = [sum(part.slipped for part in side) for side in (firsts, seconds)]
    return Coupling(
        names,
        len(parts),
        sorted(tools[0] & tools[1]),
        mean(len(a.read & b.read) / len(a.read | b.read) for a, b in parts if a.read and b.read),
        sum(a.slipped and b.slipped for a, b in parts),
        slips[0] * slips[1] / len(parts),
    )
