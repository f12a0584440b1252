"""A checked run as one line of JSON."""

import json
from dataclasses import asdict

from agentotel.model.run import Run


def line(run: Run) -> str:
    """ASCII only, so that recorded text cannot steer a terminal."""
    return json.dumps(
        {
            "run": run.id,
            "verdict": run.verdict,
            "ending": run.ending,
            "after_failure": run.after_failure,
            "risk": run.risk,
            "usage": asdict(run.usage),
            "unchecked": sorted(run.unchecked),
            "unchecked_because": dict(sorted(run.unchecked.items())),
            "findings": [finding.as_dict() for finding in run.findings],
        }
    )
