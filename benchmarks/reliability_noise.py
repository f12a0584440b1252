"""How often the intervals hold the truth, and how often a comparison cries wolf or sees a fall.

    python benchmarks/reliability_noise.py [REPEATS]

The simulated agent's chance on each task is drawn from Beta(3, 1): pass^k is 3 / (3 + k).
"""

import random
import sys
from collections import Counter

from agentotel.evaluation.reliability.comparison import compare
from agentotel.evaluation.reliability.measure import measure
from agentotel.evaluation.reliability.samples import Sample

SHAPES = (1, 20), (10, 5), (50, 4)
FALL = 0.2


def simulate(chances, trials, dice):
    samples = []
    for task, chance in enumerate(chances):
        for number in range(trials):
            calls = dice.randint(1, 3)
            sample = Sample(f"{task}/{number}", str(task), dice.random() < chance)
            sample.route, sample.spent = "look\n" * calls, Counter(actions=calls)
            samples.append(sample)
    return samples


def main(repeats):
    dice = random.Random(0)
    print(f"tasks x trials: pass^1 covered, pass^3 covered, false alarms, falls of {FALL} seen")
    for tasks, trials in SHAPES:
        counts = [0, 0, 0, 0]
        for _ in range(repeats):
            chances = [dice.betavariate(3, 1) for _ in range(tasks)]
            before, again = (simulate(chances, trials, dice) for _ in range(2))
            worse = simulate([chance - FALL for chance in chances], trials, dice)
            passes = measure(before).pass_hat_k
            for index, k in enumerate((1, 3)):
                low, high = passes[k].interval
                counts[index] += low <= (chances[0] ** k if tasks == 1 else 3 / (3 + k)) <= high
            counts[2] += bool(compare(before, again).regressions)
            counts[3] += bool(compare(before, worse).regressions)
        print(f"{tasks} x {trials}:", ", ".join(f"{n / repeats:.0%}" for n in counts), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
