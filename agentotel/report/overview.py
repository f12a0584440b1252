"""Prints many runs and their totals, in memory that does not grow with their number."""

import heapq
import json
import pickle
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import partial
from typing import Any, NamedTuple

from rich import get_console
from rich.console import Console, ConsoleOptions
from rich.segment import Segment, Segments
from rich.table import Table
from rich.text import Text

from agentotel.model.finding import Finding, Kind, Severity
from agentotel.model.run import Run, UncheckedReason
from agentotel.report.terminal import counted, make_console, plain
from agentotel.report.tree import VERDICT_STYLES, print_run, run_view
from agentotel.runs.packing import pack

MAX_SHOWN = 20
_MAX_PROBLEMS = 500


class ListedRun(NamedTuple):
    """What the totals need of a run, and the run in the form that may be printed."""

    verdict: str
    risk: float
    findings: list[Finding]
    unchecked: dict[str, UncheckedReason]
    view: "str | list[Segment] | _Example"


class _Example:
    """A run that is kept in case it is shown. Few are, so one from a worker stays packed."""

    def __init__(self, run: Run | bytes) -> None:
        self._run = run

    def __reduce__(self) -> tuple[Any, ...]:
        return _Example, (pack(self._run),)

    def run(self) -> Run:
        return pickle.loads(self._run) if isinstance(self._run, bytes) else self._run


def lister(as_json: bool, everything: bool) -> Callable[[Run], ListedRun]:
    """Return the digest that `print_runs` takes."""
    if as_json:
        return partial(_listed, json_line)
    if everything:
        return partial(_listed, partial(_rendered, make_console().options))
    return partial(_listed, _Example)


def _listed(view: Callable[[Run], Any], run: Run) -> ListedRun:
    return ListedRun(run.verdict, run.risk, run.findings, run.unchecked, view(run))


def _rendered(options: ConsoleOptions, run: Run) -> list[Segment]:
    return list(Segment.simplify(get_console().render(run_view(run, fold=False), options)))


class Totals:
    def __init__(self) -> None:
        self.runs = 0
        self.verdicts: Counter[str] = Counter()
        self.runs_by_kind: Counter[Kind] = Counter()
        self.findings: Counter[tuple[Kind, Severity]] = Counter()
        self.rules: dict[Kind, Counter[str]] = defaultdict(Counter)
        self.unchecked_runs: Counter[UncheckedReason] = Counter()
        self.unchecked_rules: dict[UncheckedReason, set[str]] = defaultdict(set)

    def add(self, run: ListedRun) -> None:
        self.runs += 1
        self.verdicts[run.verdict] += 1
        self.runs_by_kind.update({finding.kind for finding in run.findings})
        for finding in run.findings:
            self.findings[finding.kind, finding.severity] += 1
            self.rules[finding.kind][finding.rule] += 1
        self.unchecked_runs.update(sorted(set(run.unchecked.values())))
        for rule, why in run.unchecked.items():
            self.unchecked_rules[why].add(rule)

    def has_finding(self, severity: Severity) -> bool:
        """Whether any finding is this severe or worse."""
        return any(found in (severity, Severity.ERROR) for _, found in self.findings)


class Examples:
    """The runs to show: all of a few in order, or else the riskiest of each problem first."""

    def __init__(self) -> None:
        self._count = 0
        self._riskiest: list[_Ranked] = []
        self._by_problem: dict[str, _Ranked] = {}
        self._problem_runs: Counter[str] = Counter()

    def add(self, run: ListedRun) -> None:
        self._count += 1
        ranked = _Ranked(bool(run.findings), run.risk, -self._count, run)
        heapq.heappush(self._riskiest, ranked)
        if len(self._riskiest) > MAX_SHOWN:
            heapq.heappop(self._riskiest)
        for problem in {finding.fingerprint for finding in run.findings}:
            if problem in self._by_problem or len(self._by_problem) < _MAX_PROBLEMS:
                self._by_problem[problem] = max(self._by_problem.get(problem, ranked), ranked)
                self._problem_runs[problem] += 1

    def runs(self) -> list[ListedRun]:
        if self._count <= MAX_SHOWN:
            return [ranked.run for ranked in sorted(self._riskiest, key=lambda r: -r.order)]
        chosen: dict[int, ListedRun] = {}
        shown_problems: set[str] = set()
        for problem in sorted(self._by_problem, key=self._urgency, reverse=True):
            if problem not in shown_problems:
                run = chosen[self._by_problem[problem].order] = self._by_problem[problem].run
                shown_problems.update(finding.fingerprint for finding in run.findings)
        for ranked in sorted(self._riskiest, reverse=True):
            if ranked.is_flagged:
                chosen.setdefault(ranked.order, ranked.run)
        return list(chosen.values())[:MAX_SHOWN]

    def _urgency(self, problem: str) -> tuple[bool, int, "_Ranked"]:
        example = self._by_problem[problem]
        return example.run.verdict == "failed", self._problem_runs[problem], example


class _Ranked(NamedTuple):
    is_flagged: bool
    risk: float
    order: int
    """Negative, so that the earlier of two equal runs wins. It also tells runs apart."""
    run: ListedRun


def print_runs(runs: Iterable[ListedRun], as_json: bool, everything: bool) -> Totals:
    console = make_console()
    totals = Totals()
    examples = Examples()
    for run in runs:
        totals.add(run)
        if isinstance(run.view, str):
            print(run.view, flush=True)
        elif isinstance(run.view, list):
            console.print(Segments(run.view), crop=False)
        else:
            examples.add(run)
    if not as_json:
        shown = examples.runs()
        for run in shown:
            assert isinstance(run.view, _Example)
            print_run(console, run.view.run())
        print_totals(console, totals, shown=totals.runs if everything else len(shown))
    return totals


def json_line(run: Run) -> str:
    """The line is ASCII only, so that recorded text cannot steer a terminal."""
    return json.dumps(
        {
            "run": run.id,
            "started": run.started and run.started.isoformat(),
            "service": run.service,
            "version": run.version,
            "agent": run.agent,
            "conversation": run.conversation,
            "labels": run.labels or None,
            "outcome": run.outcome,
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


def print_totals(console: Console, totals: Totals, shown: int) -> None:
    if totals.runs < 2:
        return
    verdicts = [
        Text(f"{totals.verdicts[verdict]:,} {verdict}", style)
        for verdict, style in VERDICT_STYLES.items()
        if totals.verdicts[verdict]
    ]
    console.print(Text(f"{counted(totals.runs, 'run')}:", "bold"), Text(", ").join(verdicts))
    if totals.findings:
        console.print(_by_kind(totals))
    for why, runs in totals.unchecked_runs.most_common():
        rules = ", ".join(sorted(totals.unchecked_rules[why]))
        console.print(plain(f"Not checked in {counted(runs, 'run')} ({rules}): {why.advice}."))
    if shown < totals.runs:
        advice = "--all shows every run."
        if shown:
            advice = (
                f"Shown above: {shown} of {totals.runs:,} runs, one of each problem first. "
                f"{advice} `agentotel triage` counts the problems."
            )
        console.print(advice, style="dim")


def _by_kind(totals: Totals) -> Table:
    table = Table("Kind", box=None, padding=(0, 0, 0, 2))
    for heading in ("Runs", "Errors", "Warnings"):
        table.add_column(heading, justify="right")
    table.add_column("Rules")
    for kind, runs in sorted(totals.runs_by_kind.items(), key=lambda item: (-item[1], item[0])):
        numbers = [runs, *(totals.findings[kind, s] for s in (Severity.ERROR, Severity.WARNING))]
        rules = ", ".join(rule for rule, _ in totals.rules[kind].most_common())
        table.add_row(kind, *(f"{number:,}" for number in numbers), plain(rules))
    return table
