"""Counts findings as they are made, and a run's steps when it closes, so each counts once."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import isfinite

from prometheus_client import Counter

from agentotel.analysis import registry
from agentotel.collector.metrics.definitions import OTHER, Labels, Metrics
from agentotel.formats.spans.span import Attributes
from agentotel.model import usage
from agentotel.model.finding import Finding
from agentotel.model.run import Run, UncheckedReason
from agentotel.model.step import Step, StepKind
from agentotel.text import tool_results

# By the least count in each band. The zeros make the labels sort as text.
_TOOL_CALL_BANDS = {0: "00", 1: "01-02", 3: "03-05", 6: "06-10", 11: "11-20", 21: "21+"}
_HANDOFF_BANDS = {0: "0", 1: "1", 2: "2", 3: "3-4", 5: "5+"}
_COUNTED = (StepKind.MODEL, StepKind.TOOL, StepKind.POLICY_CHECK)
_MAX_DEPTH = 100


@dataclass(slots=True)
class _Sum:
    metric: Counter
    labels: dict[str, str]
    amount: float
    source: Step | Finding | None
    """The latest step or finding that was counted, for the exemplar."""


class RunMetrics:
    def __init__(self, metrics: Metrics, policy_rules: Iterable[str] = ()) -> None:
        self._rule_names = {*policy_rules, *(rule.name for rule in registry.active())}
        self._metrics = metrics
        self._labels = Labels(metrics.label_overflows)
        self._sums: dict[tuple[object, ...], _Sum] = {}
        self._unchecked: defaultdict[tuple[str, tuple[tuple[str, UncheckedReason], ...]], int]
        self._unchecked = defaultdict(int)

    def publish(self) -> None:
        """Adding to a Prometheus counter is slow, so like counts have been summed until now."""
        for (service, reasons), runs in self._unchecked.items():
            for rule, why in reasons:
                rule = self._rule(rule)
                labels = {"service": service, "rule": rule, "reason": why.value}
                self._count(self._metrics.unchecked, labels, None, runs)
        sums, self._sums = self._sums, {}
        self._unchecked.clear()
        for total in sums.values():
            series = total.metric.labels(**self._labels.bounded(total.metric, total.labels))
            series.inc(total.amount, _exemplar(total.source) if total.source else None)

    def finding(
        self, finding: Finding, steps: Mapping[str, Step], resource: Attributes, found_by: str
    ) -> None:
        """`steps` are those of its run that have come so far."""
        step = steps.get(finding.span_id)
        tool = finding.tool or ""
        if not tool and step and step.kind is StepKind.TOOL:
            tool = self._tool(step, _offered(steps))
        labels = {
            "service": _service(resource),
            "version": str(resource.get("service.version", "")),
            "agent": _agent(step, steps),
            "tool": tool,
            "kind": finding.kind.value,
            "rule": self._rule(finding.rule),
            "severity": finding.severity.value,
            "error_code": finding.error_code or "",
            "fingerprint": finding.fingerprint,
            "found_by": found_by,
        }
        self._count(self._metrics.findings, labels, finding)
        self.publish()  # The tool is now known to be real, which its run's counts go by.

    def run(self, run: Run, resource: Attributes, counted: frozenset[str] = frozenset()) -> None:
        """A run that closed before is not counted again, nor are its steps that were `counted`."""
        metrics = self._metrics
        root = run.root
        service = _service(resource)
        steps = {step.span_id: step for step in run.steps}
        agents = [step for step in run.steps if step.kind is StepKind.AGENT]
        agent = _agent(min(agents, key=lambda step: step.start, default=root), steps)
        labels = {"service": service, "agent": agent, "verdict": run.verdict}
        if not counted:
            self._count(metrics.runs, labels | {"version": run.version or ""}, root)
            length = _band(_tool_calls(run.steps), _TOOL_CALL_BANDS)
            self._count(metrics.runs_by_tool_calls, labels | {"tool_calls": length}, root)
            handoffs = _band(_handoffs(run.steps), _HANDOFF_BANDS)
            self._count(metrics.runs_by_handoffs, labels | {"handoffs": handoffs}, root)
            self._unchecked[service, tuple(run.unchecked.items())] += 1

        offered = _offered(steps)
        calls = defaultdict(list)
        for step in (*run.steps, *run.checks()):
            if step.kind not in _COUNTED or step.span_id in counted:
                continue
            place = {"service": service, "agent": _agent(step, steps) or agent}
            if step.kind is StepKind.MODEL:
                calls[place["agent"], step.name].append(step)
            elif step.kind is StepKind.TOOL:
                self._tool_call(step, place | {"tool": self._tool(step, offered)})
            elif step.kind is StepKind.POLICY_CHECK:
                decision = {True: "allow", False: "deny", None: "error"}[step.allowed]
                check = {"check": step.name, "decision": decision}
                self._count(metrics.policy_decisions, place | check, step)
        for (caller, model), alike in calls.items():
            self._model_calls(alike, labels | {"agent": caller, "model": model})

    def feedback(self, outcome: str, resource: Attributes) -> None:
        labels = {"service": _service(resource), "outcome": outcome}
        self._count(self._metrics.feedback, labels, None)

    def _model_calls(self, calls: list[Step], labels: dict[str, str]) -> None:
        tally = usage.UsageTotal()
        for call in calls:
            tally.add(call)
        total, metrics = tally.total(), self._metrics
        for kind, tokens in (("input", total.input_tokens), ("output", total.output_tokens)):
            self._count(metrics.tokens, labels | {"type": kind}, calls[0], tokens)
        self._count(metrics.cost, labels, calls[0], total.cost)
        self._count(metrics.unpriced_calls, labels, calls[0], total.unpriced_calls)

    def _tool_call(self, step: Step, labels: dict[str, str]) -> None:
        metric = self._metrics.tool_duration
        labels = self._labels.bounded(metric, labels | {"outcome": _outcome(step)})
        metric.labels(*labels.values()).observe(
            max(0, step.end - step.start) / 1e9, _exemplar(step)
        )

    def _count(
        self,
        metric: Counter,
        labels: dict[str, str],
        source: Step | Finding | None,
        amount: float | None = 1,
    ) -> None:
        if amount is not None and amount > 0 and isfinite(amount):
            if total := self._sums.get(key := (metric, *labels.values())):
                total.amount += amount
                total.source = source
            else:
                self._sums[key] = _Sum(metric, labels, amount, source)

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
        if name := step.name if step.kind is StepKind.AGENT else step.agent:
            return name
        step = steps.get(step.parent_id or "")
    return ""


def _offered(steps: Mapping[str, Step]) -> set[str]:
    lists = {id(step.tools): step.tools for step in steps.values() if step.tools}
    return {spec.name for tools in lists.values() for spec in tools}


def _outcome(step: Step) -> str:
    return "error" if step.error or tool_results.is_failure(step.output or "") else "ok"


def _tool_calls(steps: list[Step]) -> int:
    """Some emitters record only the calls asked for, and some only the calls made."""
    made = sum(step.kind is StepKind.TOOL and not step.internal for step in steps)
    return max(made, sum(len(step.reply.tool_calls) for step in steps if step.reply))


def _handoffs(steps: list[Step]) -> int:
    """Where no handoff is recorded, each agent after the first stands for one."""
    agents = {step.name for step in steps if step.kind is StepKind.AGENT}
    return sum(step.kind is StepKind.HANDOFF for step in steps) or max(0, len(agents) - 1)


def _band(count: int, bands: dict[int, str]) -> str:
    return list(bands.values())[bisect_right(list(bands), count) - 1]


def _exemplar(source: Step | Finding) -> dict[str, str]:
    return {"trace_id": source.trace_id, "span_id": source.span_id}
