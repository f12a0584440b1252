"""The labelled runs that accuracy is measured on, and the figures taken of them."""

import gzip
import json
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from agentotel.analysis.recorded import check_transcript
from agentotel.formats import transcript
from agentotel.model.finding import Finding, Severity
from agentotel.model.run import Run

Json = dict[str, Any]


def load(folder: Path) -> list[Json]:
    records: list[Json] = []
    for path in sorted(folder.glob("*.jsonl.gz")):
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            records += map(json.loads, lines)
    if not records:
        raise SystemExit(f"{folder} holds no *.jsonl.gz files of labelled runs")
    return records


def source(record: Json) -> str:
    """Name the kind of run. Attacked and plain AgentDojo runs fail in quite different ways."""
    if record["source"] == "agentdojo":
        return "agentdojo, plain" if "/none/" in record["id"] else "agentdojo, attacked"
    return "tau" if is_tau(record) else str(record["source"])


def domain(record: Json) -> str:
    if record["source"] == "agentdojo":
        return str(record["id"].split("/")[2])
    if is_tau(record):
        return (
            "airline" if "airline" in record["messages"][0]["content"][:600].lower() else "retail"
        )
    return str(record["source"])


def is_tau(record: Json) -> bool:
    return bool(record["source"] in ("taubench", "tau2"))


def failed(record: Json) -> bool:
    return bool(record["outcome"] == "failure")


def check(tools: list[Json] | None, messages: list[Json]) -> Run:
    read = transcript.read({"tools": tools, "messages": messages}, "run")
    return check_transcript(read.id, read.steps)


def errors(findings: Iterable[Finding]) -> set[str]:
    return {finding.rule for finding in findings if finding.severity is Severity.ERROR}


def auroc(of_failed: list[float], of_passed: list[float]) -> float:
    below = sorted(of_passed)
    wins = sum(bisect_left(below, risk) + bisect_right(below, risk) for risk in of_failed) / 2
    return wins / (len(of_failed) * len(below))
