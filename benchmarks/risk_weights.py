"""Fits the weights of agentotel/analysis/risk.py: python -m benchmarks.risk_weights CORPUS"""

import sys
from collections import Counter
from math import exp
from pathlib import Path
from typing import NamedTuple

from agentotel.analysis import risk
from agentotel.analysis.engine import Analysis
from agentotel.formats import transcript
from agentotel.model.run import Ending
from benchmarks import corpus

ROUNDS = 600
RATE = 1.0
SHRINK = 0.002
# A finding must raise the risk even where the labels, which judge only the outcome, do not see it.
FLOORS = {"warnings": 0.3}


class Sample(NamedTuple):
    domain: str
    failed: bool
    features: tuple[tuple[str, float], ...]


def sample(record: corpus.Json) -> Sample:
    steps = transcript.read(record, "run").steps
    analysis = Analysis()
    for step in steps:
        analysis.add(step)
    run = analysis.close("run", steps[-1], Ending.FINISHED)
    features = risk.features(run.findings, risk.signals(analysis.history, analysis.provenance))
    present = tuple((name, float(value)) for name, value in features.items() if value)
    return Sample(corpus.domain(record), corpus.failed(record), (("bias", 1.0), *present))


def margin(weights: dict[str, float], run: Sample) -> float:
    return sum(weights.get(name, 0) * value for name, value in run.features)


def fit(samples: list[Sample]) -> dict[str, float]:
    """Logistic regression with no negative weight. Each domain and outcome counts the same."""
    sizes = Counter((run.domain, run.failed) for run in samples)
    shares = {
        run: count / sizes[run.domain, run.failed] / len(sizes)
        for run, count in Counter(samples).items()
        if sizes[run.domain, not run.failed]
    }
    weights = {name: 0.0 for run in shares for name, _ in run.features}
    for _ in range(ROUNDS):
        slopes = {name: SHRINK * weight * (name != "bias") for name, weight in weights.items()}
        for run, share in shares.items():
            miss = 1 / (1 + exp(-margin(weights, run))) - run.failed
            for name, value in run.features:
                slopes[name] += share * miss * value
        for name, slope in slopes.items():
            moved = weights[name] - RATE * slope
            weights[name] = moved if name == "bias" else max(moved, FLOORS.get(name, 0))
    return weights


def left_out_margins(samples: list[Sample]) -> list[float]:
    """Each run scored by weights that were fitted without its domain."""
    domains = {run.domain for run in samples}
    fits = {domain: fit([run for run in samples if run.domain != domain]) for domain in domains}
    return [margin(fits[run.domain], run) for run in samples]


if __name__ == "__main__":
    fitted = fit(list(map(sample, corpus.load(Path(sys.argv[1])))))
    print(f"BIAS = {fitted.pop('bias'):.2f}")
    print("WEIGHTS =", {name: round(fitted[name], 2) for name in sorted(fitted)})
