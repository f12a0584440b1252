"""Fits the weights of agentotel/analysis/risk.py: python -m benchmarks.risk_weights CORPUS..."""

import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from agentotel.analysis import risk
from agentotel.model.run import Run
from benchmarks import corpus

SHRINK = 0.001


class Sample(NamedTuple):
    source: str
    failed: bool
    features: dict[str, float]


def sample(record: corpus.Json, run: Run) -> Sample:
    features = risk.features(run.findings, run.signals)
    return Sample(corpus.source(record), corpus.failed(record), {"bias": 1.0, **features})


def margin(weights: dict[str, float], run: Sample) -> float:
    return sum(weights[name] * value for name, value in run.features.items())


def fit(samples: list[Sample]) -> dict[str, float]:
    """Fit a logistic regression with no negative weight, each source and outcome counting alike."""
    sizes = Counter((run.source, run.failed) for run in samples)
    samples = [run for run in samples if sizes[run.source, not run.failed]]
    names = sorted({name for run in samples for name in run.features})
    values = np.array([[run.features.get(name, 0) for name in names] for run in samples], float)
    failed = np.array([run.failed for run in samples], float)
    shares = np.array([1 / sizes[run.source, run.failed] for run in samples])
    shares /= shares.sum()
    shrink = np.array([SHRINK * (name != "bias") for name in names])

    def loss_and_slopes(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins = values @ weights
        loss = shares @ (np.logaddexp(0, margins) - failed * margins) + shrink @ weights**2 / 2
        return loss, values.T @ (shares * (expit(margins) - failed)) + shrink * weights

    bounds = [(None if name == "bias" else 0, None) for name in names]
    best = minimize(loss_and_slopes, np.zeros(len(names)), jac=True, bounds=bounds)
    return dict(zip(names, best.x.tolist(), strict=True))


def left_out_margins(samples: list[Sample]) -> list[float]:
    """Score each run by weights that were fitted without its source. AgentDojo goes whole."""

    def family(run: Sample) -> str:
        return run.source.partition(",")[0]

    families = set(map(family, samples))
    fits = {name: fit([run for run in samples if family(run) != name]) for name in families}
    return [margin(fits[family(run)], run) for run in samples]


if __name__ == "__main__":
    records = [record for folder in sys.argv[1:] for record in corpus.load(Path(folder))]
    fitted = fit([sample(r, corpus.check(r["tools"], r["messages"])) for r in records])
    print(f"BIAS = {fitted.pop('bias'):.2f}")
    print("WEIGHTS =", {name: round(weight, 2) for name, weight in fitted.items()})
