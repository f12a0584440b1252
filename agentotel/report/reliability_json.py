"""A reliability result as one JSON object."""

import json
from dataclasses import asdict
from typing import Any

from agentotel.evaluation.reliability.result import Reliability


def as_data(result: Reliability) -> dict[str, Any]:
    """Scores are plain numbers or null. Their intervals and needs stand apart, by name."""
    scores = result.scores
    return asdict(result) | {
        "pass_hat_k": {str(k): estimate.value for k, estimate in result.pass_hat_k.items()},
        "metrics": {name: estimate.value for name, estimate in result.metrics.items()},
        "dimensions": {name: estimate.value for name, estimate in result.dimensions.items()},
        "intervals": {name: estimate.interval for name, estimate in scores.items()},
        "needs": {name: estimate.needs for name, estimate in scores.items() if estimate.needs},
        "passed": result.passed,
    }


def line(result: Reliability) -> str:
    """ASCII only, so that recorded text cannot steer a terminal."""
    return json.dumps(as_data(result))
