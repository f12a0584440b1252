"""Counts findings as they are made, and a run's steps when it closes, so each counts once."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from math import isfinite
from operator import attrgetter

from prometheus_client import Counter, Histogram

from agentotel.analysis import registry
from agentotel.collector.metrics.definitions import OTHER, SECONDS, Labels, Metrics
from agentotel.formats.spans.span import Attributes
from agentotel.model.finding import Finding
from agentotel.model.run import Run, UncheckedReason
from agentotel.model.step import Step, StepKind
from agentotel.model.usage import Usage, UsageTotal
from agentotel.text import tool_results

# By the least count in each band. The zeros make the labels sort as text.
_TOOL_CALL_BANDS = {0: "00", 1: "01-02", 3: "03-05", 6: "06-10", 11: "11-20", 21: "21+"}
_HANDOFF_BANDS = {0: "0", 1: "1", 2: "2", 3: "3-4", 5: "5+"}
_MAX_DEPTH = 100
_DECISIONS = {True: "allow", False: "deny", None: "error"}
# Python 3.11 is slow to look a member up.
_AGENT = StepKind.AGENT
_MODEL = StepKind.MODEL
_TOOL = StepKind.TOOL

_Values = tuple[str, ...]
"""A series' labels, in the order of its metric's definition."""


@dataclass(slots=True)
class _Sum:
    amount: float
    source: Step | Finding | None
    """The latest step or finding that was counted, for the exemplar."""


class RunMetrics:
    def __init__(self, metrics: Metrics, policy_rules: Iterable[str] = ()) -> None:
        self._rule_names = {*policy_rules, *(rule.name for rule in registry.active())}
        self._metrics = metrics
        self._labels = Labels(metrics)
        self._sums: dict[tuple[Counter, _Values], _Sum] = {}
        self._tool_calls: defaultdict[_Values, list[Step]] = defaultdict(list)
        self._unchecked: defaultdict[tuple[str, tuple[tuple[str, UncheckedReason], ...]], int]
        self._unchecked = defaultdict(int)

    def publish(self) -> None:
        """Adding to a Prometheus counter is slow, so like counts have been summed until now."""
        for (service, reasons), runs in self._unchecked.items():
            for rule, why in reasons:
                labels = service, self._rule(rule), why.value
                self._count(self._metrics.unchecked, labels, None, runs)
        self._unchecked.clear()
        sums, self._sums = self._sums, {}
        for (metric, values), total in sums.items():
            series = metric.labels(*self._labels.bounded(metric, values))
            series.inc(total.amount, _exemplar(total.source) if total.source else None)
        tool_calls, self._tool_calls = self._tool_calls, defaultdict(list)
        for values, steps in tool_calls.items():
            _observe_durations(self._metrics.tool_duration.labels(*values), steps)

    def finding(
        self, finding: Finding, steps: Mapping[str, Step], resource: Attributes, found_by: str
    ) -> None:
        """`steps` are those of its run that have come so far."""
        step = steps.get(finding.span_id)
        tool = finding.tool or ""
        if not tool and step and step.kind is StepKind.TOOL:
            tool = self._tool(step, _offered(steps))
        labels = (
            _service(resource),
            str(resource.get("service.version", "")),
            _agent(step, steps),
            tool,
            finding.kind.value,
            self._rule(finding.rule),
            finding.severity.value,
            finding.error_code or "",
            finding.fingerprint,
            found_by,
        )
        self._count(self._metrics.findings, labels, finding)
        if not self._labels.knows("tool", tool):
            self.publish()  # The tool is now known to be real, which its run's counts go by.

    def run(self, run: Run, resource: Attributes, counted: frozenset[str] = frozenset()) -> None:
        """A run that closed before is not counted again, nor are its steps that were `counted`."""
        metrics = self._metrics
        root = run.root
        service = _service(resource)
        steps = {step.span_id: step for step in run.steps}
        by_kind = defaultdict(list)
        for step in run.steps:
            by_kind[step.kind].append(step)
        agent = _agent(min(by_kind[_AGENT], key=attrgetter("start"), default=root), steps)
        verdict = run.verdict
        if not counted:
            self._count(metrics.runs, (service, run.version or "", agent, verdict), root)
            length = _band(_tool_calls(by_kind[_TOOL], run.steps), _TOOL_CALL_BANDS)
            self._count(metrics.runs_by_tool_calls, (service, agent, verdict, length), root)
            handoffs = _band(_handoffs(by_kind), _HANDOFF_BANDS)
            self._count(metrics.runs_by_handoffs, (service, agent, verdict, handoffs), root)
            self._unchecked[service, tuple(run.unchecked.items())] += 1

        callers: dict[str | None, str] = {}

        def with_callers(alike: list[Step]) -> Iterator[tuple[Step, str]]:
            for step in alike:
                if step.span_id in counted:
                    continue
                if step.parent_id not in callers:
                    callers[step.parent_id] = _agent(steps.get(step.parent_id or ""), steps)
                yield step, step.agent or callers[step.parent_id] or agent

        offered = _offered(steps) if by_kind[_TOOL] else set()
        for step, caller in with_callers(by_kind[_TOOL]):
            labels = service, caller, self._tool(step, offered), _outcome(step)
            self._tool_calls[self._labels.bounded(metrics.tool_duration, labels)].append(step)
        for step, caller in with_callers(by_kind[StepKind.POLICY_CHECK] + run.checks()):
            labels = service, caller, step.name, _DECISIONS[step.allowed]
            self._count(metrics.policy_decisions, labels, step)
        calls = defaultdict(list)
        for step, caller in with_callers(by_kind[_MODEL]):
            calls[caller, step.name].append(step)
        for (caller, model), alike in calls.items():
            is_all = len(calls) == 1 and not counted
            total = run.usage if is_all else _usage_of(alike)
            self._model_calls(total, (service, caller, verdict, model), alike[0])

    def feedback(self, outcome: str, resource: Attributes) -> None:
        self._count(self._metrics.feedback, (_service(resource), outcome), None)

    def _model_calls(self, total: Usage, labels: _Values, source: Step) -> None:
        metrics = self._metrics
        self._count(metrics.tokens, (*labels, "input"), source, total.input_tokens)
        self._count(metrics.tokens, (*labels, "output"), source, total.output_tokens)
        self._count(metrics.cost, labels, source, total.cost)
        self._count(metrics.unpriced_calls, labels, source, total.unpriced_calls)

    def _count(
        self,
        metric: Counter,
        labels: _Values,
        source: Step | Finding | None,
        amount: float | None = 1,
    ) -> None:
        if amount is not None and amount > 0 and isfinite(amount):
            if total := self._sums.get((metric, labels)):
                total.amount += amount
                total.source = source
            else:
                self._sums[metric, labels] = _Sum(amount, source)

    def _rule(self, name: str) -> str:
        """A span from upstream can name any rule, so only known names become labels."""
        return name if name in self._rule_names else OTHER

    def _tool(self, step: Step, offered: set[str]) -> str:
        """Some emitters write a span for a tool that the model made up. Its name is content."""
        real = step.run_id or step.name in offered or self._labels.knows("tool", step.name)
        return step.name if real or _outcome(step) == "ok" else OTHER


def _service(resource: Attributes) -> str:
    return str(resource.get("service.name", ""))


def _agent(step: Step | None, steps: Mapping[str, Step]) -> str:
    for _ in range(_MAX_DEPTH):  # Parents may form a cycle.
        if step is None:
            break
        if name := step.name if step.kind is _AGENT else step.agent:
            return name
        step = steps.get(step.parent_id or "")
    return ""


def _usage_of(calls: list[Step]) -> Usage:
    tally = UsageTotal()
    for call in calls:
        tally.add(call)
    return tally.total()


def _offered(steps: Mapping[str, Step]) -> set[str]:
    lists = {id(step.tools): step.tools for step in steps.values() if step.tools}
    return {spec.name for tools in lists.values() for spec in tools}


def _outcome(step: Step) -> str:
    return "error" if step.error or tool_results.is_failure(step.output or "") else "ok"


def _tool_calls(tools: list[Step], steps: list[Step]) -> int:
    """Some emitters record only the calls asked for, and some only the calls made."""
    made = sum([not step.internal for step in tools])
    return max(made, sum([len(step.reply.tool_calls) for step in steps if step.reply]))


def _handoffs(by_kind: Mapping[StepKind, list[Step]]) -> int:
    """Where no handoff is recorded, each agent after the first stands for one."""
    agents = {step.name for step in by_kind[_AGENT]}
    return len(by_kind[StepKind.HANDOFF]) or max(0, len(agents) - 1)


def _observe_durations(series: Histogram, steps: list[Step]) -> None:
    """Checking an exemplar is slow, and each bucket keeps only its latest."""
    durations = [max(0, step.end - step.start) / 1e9 for step in steps]
    latest = {bisect_left(SECONDS, s): step for s, step in zip(durations, steps, strict=True)}
    exemplars = {id(step): _exemplar(step) for step in latest.values()}
    for seconds, step in zip(durations, steps, strict=True):
        series.observe(seconds, exemplars.get(id(step)))


def _band(count: int, bands: dict[int, str]) -> str:
    return list(bands.values())[bisect_right(list(bands), count) - 1]


def _exemplar(source: Step | Finding) -> dict[str, str]:
    return {"trace_id": source.trace_id, "span_id": source.span_id}
