"""Counts runs by problem. It keeps no run, so its memory follows the problems and labels."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from agentotel.evaluation.triage.changes import Change, Share, change
from agentotel.model.finding import Finding, Severity
from agentotel.model.run import Run

_RUN_FIELDS = {name: name for name in ("service", "version", "agent", "conversation", "outcome")}
_RUN_FIELDS |= {"service.name": "service", "service.version": "version"}
_CHANGES = list(Change)


class _Cohort(NamedTuple):
    """Runs that count alike towards every rate."""

    version: str | None
    label: str | None
    agents: frozenset[str | None]
    unchecked: frozenset[str]


class TriagedRun(NamedTuple):
    """What triage needs of a run."""

    id: str
    service: str | None
    started: datetime | None
    cost: float | None
    verdict: str
    outcome: str | None
    findings: list[Finding]
    cohort: _Cohort


def triaged(run: Run, by: str | None = None) -> TriagedRun:
    """`by` is the label by which problems are split."""
    agents = {None, *(step.agent for step in run.steps), *(f.agent for f in run.findings)}
    unchecked = run.unchecked.keys() - {finding.rule for finding in run.findings}
    cohort = _Cohort(run.version, _label(run, by), frozenset(agents), frozenset(unchecked))
    cost = run.usage.cost
    return TriagedRun(
        run.id, run.service, run.started, cost, run.verdict, run.outcome, run.findings, cohort
    )


def _label(run: Run, by: str | None) -> str | None:
    if by is None:
        return None
    value = run.labels.get(by)
    if value is None and by in _RUN_FIELDS:
        value = getattr(run, _RUN_FIELDS[by])
    return None if value is None else str(value)


@dataclass
class Problem:
    """The findings that share a fingerprint."""

    finding: Finding
    """That of the example."""
    example: str
    """The latest run with the problem at its worst."""
    example_started: datetime | None
    first_seen: datetime | None = None
    last_seen: datetime | None = None
    cost: float | None = None
    """What its runs cost in all, in US dollars."""
    by_version: Counter[str | None] = field(default_factory=Counter)
    by_label: Counter[str | None] = field(default_factory=Counter)

    @property
    def runs(self) -> int:
        return self.by_version.total()

    def add(self, run: TriagedRun, finding: Finding) -> None:
        self.by_version[run.cohort.version] += 1
        self.by_label[run.cohort.label] += 1
        if run.cost is not None:
            self.cost = (self.cost or 0) + run.cost
        started = run.started
        if started:
            self.first_seen = min(self.first_seen or started, started)
            self.last_seen = max(self.last_seen or started, started)
        if _rank(finding, started) > _rank(self.finding, self.example_started):
            self.finding = finding
            self.example = run.id
            self.example_started = started


def _rank(finding: Finding, started: datetime | None) -> tuple[bool, float]:
    return finding.severity is Severity.ERROR, started.timestamp() if started else 0


class Triage:
    """The problems of the runs that are added. With `compare`, other releases are left out."""

    def __init__(self, compare: tuple[str, str] | None = None, by: str | None = None) -> None:
        self.compare = compare
        self.by = by
        self.versions: Counter[str | None] = Counter()
        """Runs by release, those left out included."""
        self._problems: dict[str, Problem] = {}
        self._cohorts: Counter[_Cohort] = Counter()
        self._verdicts: Counter[str] = Counter()
        self._marked_failed = 0
        self._marked_failed_unfound = 0

    def includes(self, run: TriagedRun) -> bool:
        return not self.compare or run.cohort.version in self.compare

    def add(self, run: TriagedRun) -> None:
        self.versions[run.cohort.version] += 1
        if not self.includes(run):
            return
        self._cohorts[run.cohort] += 1
        self._verdicts[run.verdict] += 1
        if run.outcome == "failure":
            self._marked_failed += 1
            self._marked_failed_unfound += not run.findings
        errors_last = sorted(run.findings, key=lambda finding: finding.severity is Severity.ERROR)
        for fingerprint, finding in {f.fingerprint: f for f in errors_last}.items():
            problem = self._problems.get(fingerprint)
            if problem is None:
                problem = self._problems[fingerprint] = Problem(finding, run.id, run.started)
            problem.add(run, finding)

    def mistake(self) -> str | None:
        """Say why the runs cannot be compared or split as was asked, if they cannot."""
        for version in self.compare or ():
            if not self.versions[version]:
                known = ", ".join(sorted(filter(None, self.versions))[:20])
                if known:
                    return f"no run has service.version {version}; they have {known}"
                return (
                    "no run has a service.version; set OTEL_RESOURCE_ATTRIBUTES=service.version=..."
                )
        if self.by and all(cohort.label is None for cohort in self._cohorts):
            return f"no run has the label {self.by}; set it with agentotel.run_attributes()"
        return None

    def as_data(self) -> dict[str, Any]:
        """The result as `--format json` prints it. Every view of it starts from this."""
        problems = [self._describe(problem) for problem in self._problems.values()]
        releases = None
        if self.compare:
            sides = zip(("old", "new"), self.compare, strict=True)
            releases = {
                side: {"version": name, "runs": self.versions[name]} for side, name in sides
            }
        return {
            "runs": self._cohorts.total(),
            "verdicts": dict(self._verdicts.most_common()),
            "compare": releases,
            "by": self.by,
            "feedback": {
                "marked_failed": self._marked_failed,
                "without_finding": self._marked_failed_unfound,
            },
            "problems": sorted(problems, key=_urgency),
        }

    def _describe(self, problem: Problem) -> dict[str, Any]:
        finding = problem.finding
        checked = self._checked(finding, lambda cohort: cohort.version)
        data: dict[str, Any] = {
            "fingerprint": finding.fingerprint,
            "kind": finding.kind,
            "rule": finding.rule,
            "severity": finding.severity,
            "agent": finding.agent,
            "tool": finding.tool,
            "argument": finding.argument,
            "error_code": finding.error_code,
            **_share(Share(problem.runs, checked.total())),
            "first_seen": problem.first_seen and problem.first_seen.isoformat(),
            "last_seen": problem.last_seen and problem.last_seen.isoformat(),
            "cost": problem.cost,
            "message": finding.message,
            "remedy": finding.remedy,
            "example": problem.example,
        }
        if self.compare:
            old, new = (Share(problem.by_version[name], checked[name]) for name in self.compare)
            data["change"] = change(old, new, len(self._problems))
            data["old"] = _share(old)
            data["new"] = _share(new)
        if self.by:
            checked = self._checked(finding, lambda cohort: cohort.label)
            data["by"] = [
                {"value": value, **_share(Share(runs, checked[value]))}
                for value, runs in problem.by_label.most_common()
            ]
        return data

    def _checked(
        self, finding: Finding, group_of: Callable[[_Cohort], str | None]
    ) -> Counter[str | None]:
        """Count the runs that could have shown the finding: its agent ran, and its rule checked."""
        counts: Counter[str | None] = Counter()
        for cohort, runs in self._cohorts.items():
            if finding.agent in cohort.agents and finding.rule not in cohort.unchecked:
                counts[group_of(cohort)] += runs
        return counts


def _share(share: Share) -> dict[str, float | None]:
    return {"runs": share.runs, "checked": share.checked, "rate": share.rate}


def _urgency(problem: dict[str, Any]) -> tuple[int, bool, int, str]:
    return (
        _CHANGES.index(problem.get("change", Change.SAME)),
        problem["severity"] is not Severity.ERROR,
        -problem["runs"],
        problem["fingerprint"],
    )


def regressions(result: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the problems of a comparison that are new or worse."""
    return [p for p in result["problems"] if p.get("change") in (Change.NEW, Change.WORSE)]
