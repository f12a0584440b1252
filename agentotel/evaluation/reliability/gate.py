"""Thresholds that fail a build."""

import re
from collections.abc import Iterable, Mapping

from agentotel.evaluation.reliability.result import DIMENSIONS, METRICS, Check, Reliability
from agentotel.evaluation.reliability.scores import MAX_K

_NAMES = {name.lower(): name for name in (*METRICS, *DIMENSIONS)} | {"r_env": "R_struct"}
_PASS = re.compile(r"pass(?:\^|_hat_|_)?([1-9]\d{0,2})")
_ROUNDING = 1e-9


def thresholds(given: Mapping[str, float | str]) -> dict[str, float]:
    """Raises `ValueError` for an unknown score or a minimum that is not from 0 to 1."""
    if not isinstance(given, Mapping):
        raise ValueError(f"name each score, as in {{'pass^3': 0.9}}, not {given!r}")
    return {_name(name): _minimum(name, minimum) for name, minimum in given.items()}


def parse_thresholds(texts: Iterable[str]) -> dict[str, float]:
    given = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise ValueError(f"write SCORE=VALUE, as in pass^4=0.8, not {text!r}")
        given[name.removesuffix(">")] = value
    return thresholds(given)


def _name(given: str) -> str:
    name = given.strip().lower()
    if (passes := _PASS.fullmatch(name)) and int(passes[1]) <= MAX_K:
        return f"pass^{passes[1]}"
    if name not in _NAMES:
        valid = ", ".join([f"pass^1 to pass^{MAX_K}", *METRICS, *DIMENSIONS])
        raise ValueError(f"there is no score named {given!r}; the scores are {valid}")
    return _NAMES[name]


def _minimum(name: str, given: float | str) -> float:
    try:
        if 0 <= float(given) <= 1:
            return float(given)
    except (TypeError, ValueError):
        pass
    raise ValueError(f"the minimum of {name} must be from 0 to 1, not {given!r}")


def check(result: Reliability, minimums: Mapping[str, float]) -> list[Check]:
    """A score that could not be measured fails, so that a gate cannot pass for lack of data."""
    checks, scores = [], result.scores
    for name, minimum in minimums.items():
        estimate = scores.get(name)
        if estimate is None or estimate.value is None:
            trials = f"{name.removeprefix('pass^')} trials of a task, with an `outcome`"
            needs = estimate.needs if estimate else trials
            checks.append(Check(name, False, f"undefined: it needs {needs}"))
        else:
            passed = estimate.value >= minimum - _ROUNDING
            relation = "meets" if passed else "is below"
            checks.append(Check(name, passed, f"{estimate.value:.4g} {relation} {minimum:g}"))
    return checks


def check_input(result: Reliability) -> list[Check]:
    """A gate does not pass on part of the runs, since the rest may be the ones that failed."""
    if result.gate and result.left_out:
        return [Check("input", False, "some runs could not be read, and were left out")]
    return []


def check_regression(result: Reliability) -> Check:
    if not result.comparison or "pass^1" not in result.comparison.changes:
        return Check("regression", False, "undefined: it needs outcomes of a task in both sets")
    worse = result.comparison.regressions
    if not worse and not result.comparison.has_enough_trials:
        return Check("regression", False, "too few trials to tell")
    detail = f"worse beyond noise: {', '.join(worse)}" if worse else "nothing is worse beyond noise"
    return Check("regression", not worse, detail)
