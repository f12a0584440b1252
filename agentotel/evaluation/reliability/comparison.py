"""Two sets of runs on the same tasks, and which differences are more than chance.

If nothing changed, it does not matter which set a trial of a task is put in. So the trials are
dealt out again many times, and a difference is held against the largest that any score shows in
each deal (Westfall and Young's max-T). Two sets from one agent then differ in any score at most
one time in twenty, however many scores there are.
"""

import math
import random
from collections.abc import Sequence

from agentotel.evaluation.reliability.intervals import rate
from agentotel.evaluation.reliability.result import METRICS, Change, Comparison, TaskChange
from agentotel.evaluation.reliability.samples import Sample
from agentotel.evaluation.reliability.scores import Scores, Task, by_task, largest_k, score
from agentotel.model.trial import Variant

_LEVEL = 0.05
# The test is exact with any number of deals. More only sharpen it, so large sets get fewer.
_FEWEST_DEALS, _MOST_DEALS, _RUNS_DEALT = 39, 499, 80_000
_ROUNDING = 1e-9

_Pairs = list[tuple[Task, Task]]


def compare(before: Sequence[Sample], after: Sequence[Sample]) -> Comparison:
    old, new = by_task(before), by_task(after)
    shared = [name for name in new if name in old]
    pairs = [(old[name], new[name]) for name in shared]
    moved = [
        TaskChange(rate(name, was.results), rate(name, now.results))
        for name, (was, now) in zip(shared, pairs, strict=True)
        if was.successes * now.trials != now.successes * was.trials
    ]
    moved.sort(key=lambda change: change.after.rate - change.before.rate)
    changes = dict(sorted(_changes(pairs).items(), key=lambda item: _urgency(item[1])))
    other_tasks = len(old.keys() ^ new.keys())
    return Comparison(len(shared), other_tasks, changes, moved, _has_enough_trials(pairs))


def _urgency(change: Change) -> tuple[bool, bool]:
    return change.after >= change.before - _ROUNDING, not change.beyond_noise


def _has_enough_trials(pairs: _Pairs) -> bool:
    """Two of all the deals are as extreme as one set passing every trial and the other none."""
    deals = 1
    for was, now in pairs:
        deals *= math.comb(was.trials + now.trials, was.trials)
        if _LEVEL * min(deals, _MOST_DEALS) >= 2:
            return True
    return False


def _changes(pairs: _Pairs) -> dict[str, Change]:
    if not pairs:
        return {}
    max_k = min(largest_k(side) for side in zip(*pairs, strict=True))
    was, now = _both(pairs, max_k)
    known = {n: (a, b) for n, a in was.items() if a is not None and (b := now[n]) is not None}
    for name in _incomparable(was, now):
        known.pop(name, None)
    runs = sum(len(task.samples) for pair in pairs for task in pair)
    chance = random.Random(0)
    rows = [[_distance(*both) for both in known.values()]]
    pools = [_pools(*pair) for pair in pairs]
    for _ in range(max(_FEWEST_DEALS, min(_MOST_DEALS, _RUNS_DEALT // runs))):
        was, now = _both([_deal(pool, chance) for pool in pools], max_k)
        rows.append([_distance(was[name], now[name]) for name in known])
    spreads = [max(_ROUNDING, math.hypot(*column)) for column in zip(*rows, strict=True)]
    rows = [[d / spread for d, spread in zip(row, spreads, strict=True)] for row in rows]
    largest = [max(row, default=0) for row in rows]
    chances = [sum(top >= seen - _ROUNDING for top in largest) / len(rows) for seen in rows[0]]
    return {
        name: Change(*known[name], p, p <= _LEVEL) for name, p in zip(known, chances, strict=True)
    }


def _incomparable(was: Scores, now: Scores) -> set[str]:
    """The dimensions that average other metrics in one set than in the other."""
    uneven = {m.dimension for n, m in METRICS.items() if (was[n] is None) != (now[n] is None)}
    return uneven | {"overall"} if uneven - {"safety"} else uneven


def _distance(first: float | None, second: float | None) -> float:
    distance = 0.0 if first is None or second is None else abs(first - second)
    return distance if distance > _ROUNDING else 0.0


def _both(pairs: _Pairs, max_k: int) -> tuple[Scores, Scores]:
    return score([was for was, _ in pairs], max_k), score([now for _, now in pairs], max_k)


def _pools(was: Task, now: Task) -> list[tuple[list[Sample], int]]:
    """For each variant, the trials of both sets, and how many of them the first set had."""
    pools = []
    for variant in Variant:
        old, new = ([s for s in task.samples if s.variant is variant] for task in (was, now))
        if old or new:
            pools.append((old + new, len(old)))
    return pools


def _deal(pools: list[tuple[list[Sample], int]], chance: random.Random) -> tuple[Task, Task]:
    old: list[Sample] = []
    new: list[Sample] = []
    for pool, share in pools:
        chance.shuffle(pool)
        old += pool[:share]
        new += pool[share:]
    return Task(old), Task(new)
