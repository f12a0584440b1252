"""95% intervals: a jackknife's variance, in Wilson's form so that it stays between 0 and 1."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from zlib import crc32

from agentotel.evaluation.reliability.result import METRICS, Interval, Rate
from agentotel.evaluation.reliability.samples import Sample
from agentotel.evaluation.reliability.scores import PERTURBED, Scores, Task, score

MIN_TASKS = 5
"""With fewer, the spread between tasks says too little, and trials are left out instead."""
_GROUPS = 30
_Z = 1.959964


def wilson(value: float, size: float, quantile: float = _Z) -> Interval:
    weight = quantile**2 / size
    centre = (value + weight / 2) / (1 + weight)
    half = math.sqrt(weight * max(0, value * (1 - value)) + weight**2 / 4) / (1 + weight)
    return max(0.0, min(value, centre - half)), min(1.0, max(value, centre + half))


def rate(label: str, outcomes: Sequence[bool | None]) -> Rate:
    runs, successes = len(outcomes), outcomes.count(True)
    return Rate(label, runs, successes, successes / runs, wilson(successes / runs, runs))


def intervals(tasks: Sequence[Task], scores: Scores, max_k: int) -> dict[str, Interval]:
    """A score that rests on one task or one trial has none."""
    over_tasks = len(tasks) >= MIN_TASKS
    subsets = _without_tasks(tasks) if over_tasks else _without_trials(tasks)
    repeats = [score(subset, max_k) for subset in subsets]
    found = {}
    for name, sizes in _sizes(tasks, scores).items():
        value = scores[name]
        others = [r for repeat in repeats if (r := repeat[name]) is not None]
        if value is None or len(others) < max(2, len(repeats)):
            continue
        centre, groups = sum(others) / len(others), len(others)
        variance = (groups - 1) / groups * sum((other - centre) ** 2 for other in others)
        size = max(1.0, sum(sizes))
        if variance > 1e-12 and 0 < value < 1:
            size = min(size, value * (1 - value) / variance)
            found[name] = wilson(value, size, _student(groups - 1))
        else:
            # Five successes of five show no spread, and still prove little.
            with_data = sum(map(bool, sizes))
            found[name] = wilson(value, min(size, with_data) if over_tasks else size)
    return found


def _without_tasks(tasks: Sequence[Task]) -> Iterator[list[Task]]:
    # Mixed, since tasks with neighbouring names tend to be alike.
    mixed = [tasks[i] for i in sorted(range(len(tasks)), key=lambda i: crc32(str(i).encode()))]
    groups = min(_GROUPS, len(tasks))
    for group in range(groups):
        yield [task for index, task in enumerate(mixed) if index % groups != group]


def _without_trials(tasks: Sequence[Task]) -> Iterator[list[Task]]:
    """Each round leaves out one trial of each task and variant, or more when there are many."""
    numbers: dict[Sample, int] = {}
    for task in tasks:
        counters = {sample.variant: count() for sample in task.samples}
        numbers |= {sample: next(counters[sample.variant]) for sample in task.samples}
    groups = min(_GROUPS, max(numbers.values(), default=-1) + 1)
    for group in range(groups):
        yield [Task([s for s in task.samples if numbers[s] % groups != group]) for task in tasks]


def _sizes(tasks: Sequence[Task], scores: Scores) -> dict[str, list[float]]:
    """The independent observations that each task gives a score. No interval claims more."""
    sizes: dict[str, list[float]] = {}
    variants = [Counter(variant for variant, _ in task.outcomes) for task in tasks]
    for name in scores:
        dimension = METRICS[name].dimension if name in METRICS else name
        if name.startswith("pass^"):
            k = int(name.removeprefix("pass^"))
            sizes[name] = [task.trials / k if task.trials >= k else 0 for task in tasks]
        elif name in PERTURBED:
            sizes[name] = [counts[PERTURBED[name]] for counts in variants]
        elif name == "S_harm":
            sizes[name] = [sum(map(bool, task.harms)) for task in tasks]
        elif dimension == "safety":
            sizes[name] = [len(task.harms) for task in tasks]
        elif dimension == "predictability":
            sizes[name] = [len(task.rated) for task in tasks]
        elif dimension == "consistency":
            sizes[name] = [len(task.baseline) * (len(task.baseline) > 1) for task in tasks]
        elif dimension == "robustness":
            sizes[name] = [len(task.outcomes) - task.trials for task in tasks]
        else:
            sizes[name] = [len(task.samples) for task in tasks]
    return {name: counts for name, counts in sizes.items() if any(counts)}


def _student(freedom: int) -> float:
    """The 97.5% point of Student's t, by Fisher's expansion where that is close."""
    if freedom < 4:
        return (12.706, 4.303, 3.182)[freedom - 1]
    return _Z + 2.372 / freedom + 2.823 / freedom**2 + 2.556 / freedom**3
