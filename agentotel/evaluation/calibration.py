"""Fits a risk model to runs with an outcome. Importing this needs scikit-learn."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.utils.class_weight import compute_sample_weight

from agentotel.analysis import risk, risk_model
from agentotel.analysis.risk_model import RiskModel
from agentotel.evaluation.logistic import Floats, fit_weights
from agentotel.model.run import Run
from agentotel.model.trial import SUITE, TASK

FOLDS = 5
REPEATS = 3
"""How often the runs are split into folds. On a small set, one split's AUROC is partly luck."""
MIN_GROUPS = 3
"""Tasks that must have each outcome, so that some are left to learn from when one is tested."""
FEW_RUNS = 30
FEW_GROUPS = 10
"""With fewer runs or tasks of an outcome, an AUROC may be off by 0.1 or more."""
# A term of fewer tasks tells nothing that carries over, and is the likeliest to be somebody's name.
_MIN_TERM_GROUPS = 3
# A smaller scale means more regularisation. The default risk has weighed the signals already.
_SIGNAL_SCALE = 0.3


class TooFewRunsError(ValueError):
    """The runs cannot be cross-validated."""


class Sample(NamedTuple):
    """What is kept of one run."""

    group: str
    """Its task or conversation. A group is never split between fitting and testing."""
    failed: bool
    default_margin: float
    signals: dict[str, float]
    terms: dict[int, float]


@dataclass
class Calibration:
    """A fitted model, and how well it ranks runs that it was not fitted to."""

    model: RiskModel
    failed: int
    successful: int
    groups: int
    failed_groups: int
    successful_groups: int
    without_outcome: int
    auroc: float
    default_auroc: float

    @property
    def has_few_runs(self) -> bool:
        has_few_groups = min(self.failed_groups, self.successful_groups) < FEW_GROUPS
        return has_few_groups or min(self.failed, self.successful) < FEW_RUNS

    @property
    def is_better(self) -> bool:
        return round(self.auroc, 2) > round(self.default_auroc, 2)


def calibrate(runs: Iterable[Sample | None]) -> Calibration:
    """Fit a model to the runs that have an outcome. Raises `TooFewRunsError`."""
    samples = []
    without_outcome = 0
    for sample in runs:
        if sample:
            samples.append(sample)
        else:
            without_outcome += 1
    failed_groups = {sample.group for sample in samples if sample.failed}
    successful_groups = {sample.group for sample in samples if not sample.failed}
    _check_enough(len(failed_groups), len(successful_groups))
    table = _Table(samples)
    failed = sum(sample.failed for sample in samples)
    return Calibration(
        model=table.model(),
        failed=failed,
        successful=len(samples) - failed,
        groups=len(failed_groups | successful_groups),
        failed_groups=len(failed_groups),
        successful_groups=len(successful_groups),
        without_outcome=without_outcome,
        auroc=fmean(table.left_out_auroc(seed) for seed in range(REPEATS)),
        default_auroc=float(roc_auc_score(table.failed, table.default_margins)),
    )


def sample_of(run: Run) -> Sample | None:
    """Return `None` for a run that has no outcome."""
    if not run.outcome:
        return None
    labels = run.labels
    group = run.conversation or f"{run.source} {run.id}"
    if TASK in labels:
        group = f"{labels.get(SUITE)} {labels[TASK]}"
    default_margin = risk.margin(risk.features(run.findings, run.signals))
    failed = run.outcome == "failure"
    return Sample(group, failed, default_margin, risk_model.signals(run), risk_model.terms(run))


def _check_enough(failed: int, successful: int) -> None:
    if not failed and not successful:
        raise TooFewRunsError(
            "no run has an outcome; add `outcome` to the transcripts, "
            "or record it with agentotel.feedback()"
        )
    if min(failed, successful) < MIN_GROUPS:
        raise TooFewRunsError(
            f"too few runs: {failed} tasks or conversations failed and {successful} succeeded; "
            f"it takes at least {MIN_GROUPS} of each, and {FEW_RUNS} or more to be of use"
        )


class _Fit(NamedTuple):
    """What some runs add to the default risk."""

    bias: float
    columns: NDArray[np.intp]
    """The columns of the table that have a weight."""
    weights: Floats


class _Table:
    """The samples as a matrix. It has a row for each run, and the signals before the terms."""

    def __init__(self, samples: list[Sample]) -> None:
        self.failed = np.array([sample.failed for sample in samples])
        self.default_margins = np.array([sample.default_margin for sample in samples])
        self._groups = np.unique([sample.group for sample in samples], return_inverse=True)[1]
        vectorizer = DictVectorizer()
        signals = vectorizer.fit_transform([sample.signals for sample in samples])
        self._signal_names: list[str] = vectorizer.feature_names_
        self._terms = _term_matrix(samples)
        self._values = sparse.hstack([_SIGNAL_SCALE * signals, self._terms], format="csr")

    def model(self) -> RiskModel:
        """Fit to all runs. The default is folded in, so the file does not depend on its weights."""
        fit = self._fit(np.arange(len(self.failed)))
        count = len(self._signal_names)
        signal_weights = {
            name: risk.WEIGHTS.get(name, 0) + _SIGNAL_SCALE * weight
            for name, weight in zip(self._signal_names, fit.weights[:count].tolist(), strict=True)
        }
        buckets = fit.columns[count:] - count
        term_weights = dict(zip(buckets.tolist(), fit.weights[count:].tolist(), strict=True))
        return RiskModel(risk.BIAS + fit.bias, signal_weights, term_weights)

    def left_out_auroc(self, seed: int) -> float:
        """Score each run by a model that was fitted without the run's group."""
        rarer = min(len(set(self._groups[self.failed])), len(set(self._groups[~self.failed])))
        folds = StratifiedGroupKFold(min(FOLDS, rarer), shuffle=True, random_state=seed)
        margins = self.default_margins.copy()
        for fitted, tested in folds.split(self._groups, self.failed, self._groups):
            fit = self._fit(fitted)
            margins[tested] += fit.bias + self._values[tested][:, fit.columns] @ fit.weights
        # Rounding keeps the noise of the arithmetic from breaking ties.
        return float(roc_auc_score(self.failed, margins.round(6)))

    def _fit(self, rows: NDArray[np.intp]) -> _Fit:
        """Learn only corrections to the default, so that a few runs cannot overturn it."""
        count = len(self._signal_names)
        columns = np.append(np.arange(count), count + self._common_buckets(rows))
        failed = self.failed[rows]
        importance = compute_sample_weight("balanced", failed)
        values = self._values[rows][:, columns]
        bias, weights = fit_weights(values, failed, importance, self.default_margins[rows])
        return _Fit(bias, columns, weights)

    def _common_buckets(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        shape = (self._groups.max() + 1, len(self._groups))
        members = sparse.csr_matrix((np.ones(len(rows)), (self._groups[rows], rows)), shape=shape)
        groups_with_term = (members @ self._terms).getnnz(axis=0)
        return np.flatnonzero(groups_with_term >= _MIN_TERM_GROUPS)


def _term_matrix(samples: list[Sample]) -> Any:
    """Return a sparse matrix with a row for each run and a column for each bucket."""
    values = [value for sample in samples for value in sample.terms.values()]
    buckets = [bucket for sample in samples for bucket in sample.terms]
    starts = np.cumsum([0, *(len(sample.terms) for sample in samples)])
    return sparse.csr_matrix((values, buckets, starts), shape=(len(samples), risk_model.BUCKETS))
