"""Fits a risk model to runs with an outcome. Importing this needs scikit-learn."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold

from agentotel.analysis import risk, risk_model
from agentotel.analysis.risk_model import RiskModel
from agentotel.model.run import Run
from agentotel.model.trial import SUITE, TASK

FOLDS = 5
MIN_GROUPS = FOLDS
"""Tasks that must have each outcome, so that every fold has both."""
FEW_RUNS = 30
"""With fewer runs of an outcome, an AUROC may be off by 0.1 or more."""
# A rarer term tells nothing that carries over, and is the likeliest to be somebody's name.
_MIN_TERM_RUNS = 3
# A smaller scale means more regularisation: the default risk is trusted, its parts less so.
_SIGNAL_SCALE = 0.3
_DEFAULT = "default risk"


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
    without_outcome: int
    auroc: float
    default_auroc: float

    @property
    def has_few_runs(self) -> bool:
        return min(self.failed, self.successful) < FEW_RUNS

    @property
    def is_better(self) -> bool:
        return round(self.auroc, 2) > round(self.default_auroc, 2)


def calibrate(runs: Iterable[Run]) -> Calibration:
    """Fit a model to the runs that have an outcome. Raises `TooFewRunsError`."""
    samples = []
    without_outcome = 0
    for run in runs:
        if run.outcome:
            samples.append(sample_of(run))
        else:
            without_outcome += 1
    _check_enough(samples)
    outcomes = [sample.failed for sample in samples]
    return Calibration(
        model=fit(samples),
        failed=sum(outcomes),
        successful=len(outcomes) - sum(outcomes),
        groups=len({sample.group for sample in samples}),
        without_outcome=without_outcome,
        auroc=float(roc_auc_score(outcomes, _left_out_margins(samples))),
        default_auroc=float(roc_auc_score(outcomes, [s.default_margin for s in samples])),
    )


def sample_of(run: Run) -> Sample:
    labels = run.labels
    group = run.conversation or f"{run.source} {run.id}"
    if TASK in labels:
        group = f"{labels.get(SUITE)} {labels[TASK]}"
    default_margin = risk.margin(risk.features(run.findings, run.signals))
    failed = run.outcome == "failure"
    return Sample(group, failed, default_margin, risk_model.signals(run), risk_model.terms(run))


def _check_enough(samples: list[Sample]) -> None:
    if not samples:
        raise TooFewRunsError(
            "no run has an outcome; add `outcome` to the transcripts, "
            "or record it with agentotel.feedback()"
        )
    failed = len({sample.group for sample in samples if sample.failed})
    successful = len({sample.group for sample in samples if not sample.failed})
    if min(failed, successful) < MIN_GROUPS:
        raise TooFewRunsError(
            f"too few runs: {failed} tasks or conversations failed and {successful} succeeded; "
            f"it takes at least {MIN_GROUPS} of each, and {FEW_RUNS} or more to be of use"
        )


def fit(samples: Sequence[Sample]) -> RiskModel:
    term_runs = Counter(bucket for sample in samples for bucket in sample.terms)
    rows = []
    for sample in samples:
        row = {name: _SIGNAL_SCALE * value for name, value in sample.signals.items()}
        row |= {str(b): v for b, v in sample.terms.items() if term_runs[b] >= _MIN_TERM_RUNS}
        rows.append(row | {_DEFAULT: sample.default_margin})
    vectorizer = DictVectorizer()
    regression = LogisticRegression(class_weight="balanced", max_iter=1000)
    regression.fit(vectorizer.fit_transform(rows), [sample.failed for sample in samples])
    weights = dict(zip(vectorizer.feature_names_, map(float, regression.coef_[0]), strict=True))

    # The default's weights are folded in, so that the file does not depend on this release's.
    trust = weights.pop(_DEFAULT)
    signal_weights = {
        name: _SIGNAL_SCALE * weight + trust * risk.WEIGHTS.get(name, 0)
        for name, weight in weights.items()
        if not name.isdigit()
    }
    term_weights = {int(name): weight for name, weight in weights.items() if name.isdigit()}
    bias = float(regression.intercept_[0]) + trust * risk.BIAS
    return RiskModel(bias, signal_weights, term_weights)


def _left_out_margins(samples: list[Sample]) -> list[float]:
    """Score each run by a model that was fitted without the run's group."""
    outcomes = [sample.failed for sample in samples]
    groups = [sample.group for sample in samples]
    folds = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=0)
    margins = [0.0] * len(samples)
    for fitted, tested in folds.split(groups, outcomes, groups):
        model = fit([samples[index] for index in fitted])
        for index in tested:
            margins[index] = model.margin(samples[index].signals, samples[index].terms)
    return margins
