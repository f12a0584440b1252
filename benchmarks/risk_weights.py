"""Fits the weights of agentotel/analysis/risk.py: python -m benchmarks.risk_weights CORPUS..."""

import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from agentotel.analysis import risk
from agentotel.evaluation.logistic import fit_weights
from agentotel.model.run import Run
from benchmarks import corpus

SHRINK = 0.001


class Sample(NamedTuple):
    source: str
    failed: bool
    features: dict[str, float]


def sample(record: corpus.Json, run: Run) -> Sample:
    features = risk.features(run.findings, run.signals)
    return Sample(corpus.source(record), corpus.failed(record), features)


def margin(weights: dict[str, float], run: Sample) -> float:
    return weights["bias"] + sum(weights[name] * value for name, value in run.features.items())


def fit(samples: list[Sample]) -> dict[str, float]:
    """Fit a logistic regression with no negative weight, each source and outcome counting alike."""
    sizes = Counter((run.source, run.failed) for run in samples)
    samples = [run for run in samples if sizes[run.source, not run.failed]]
    names = sorted({name for run in samples for name in run.features})
    values = np.array([[run.features.get(name, 0) for name in names] for run in samples], float)
    failed = np.array([run.failed for run in samples])
    shares = np.array([1 / sizes[run.source, run.failed] for run in samples])
    bias, weights = fit_weights(values, failed, shares / shares.sum() / SHRINK, lowest=0)
    return {"bias": bias, **dict(zip(names, weights.tolist(), strict=True))}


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
