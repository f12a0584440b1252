"""Fits a logistic regression around a given score, which scikit-learn's estimator cannot do."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

Floats = NDArray[np.float64]


def fit_weights(
    values: Any,
    failed: NDArray[np.bool_],
    importance: Floats,
    offsets: Floats | float = 0,
    lowest: float | None = None,
) -> tuple[float, Floats]:
    """Return the bias and the weights that best add to `offsets`, the log-odds known beforehand.

    `values` is a dense or sparse matrix with a row for each run. Each weight has a standard normal
    prior, so the less `importance` the runs have in all, the nearer to zero it stays.
    """

    def loss_and_slopes(parameters: Floats) -> tuple[float, Floats]:
        weights = parameters[1:]
        margins = offsets + parameters[0] + values @ weights
        loss = importance @ (np.logaddexp(0, margins) - failed * margins) + weights @ weights / 2
        errors = importance * (expit(margins) - failed)
        return loss, np.append(errors.sum(), values.T @ errors + weights)

    columns = values.shape[1]
    bounds = None
    if lowest is not None:
        bounds = [(None, None)] + [(lowest, None)] * columns
    start = np.zeros(1 + columns)
    best = minimize(loss_and_slopes, start, method="L-BFGS-B", jac=True, bounds=bounds).x
    return float(best[0]), best[1:]
