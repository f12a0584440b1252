"""A checked run as one line of JSON."""

import json
from dataclasses import asdict
from typing import Any

from agentotel.model.finding import Finding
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
            "findings": [_finding(finding) for finding in run.findings],
        }
    )


def _finding(finding: Finding) -> dict[str, Any]:
    return {
        "id": finding.id,
        "kind": finding.kind,
        "rule": finding.rule,
        "severity": finding.severity,
        "message": finding.message,
        "evidence": finding.evidence,
        "remedy": finding.remedy,
        "span_id": finding.span_id if finding.message_index is None else None,
        "message_index": finding.message_index,
        "cause": finding.cause,
    }
