"""Turns spans that come in any order, late or twice into the ordered steps that rules need."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from agentotel.analysis import risk
from agentotel.analysis.engine import MAX_STEPS, Analysis, FaultHandler
from agentotel.analysis.rules import RULES
from agentotel.analysis.rules.abandoned_run import AbandonedRun
from agentotel.model.finding import Finding
from agentotel.model.messages import Message
from agentotel.model.run import Blind, Ending, Record, Run, Summary
from agentotel.model.step import Step, StepKind

_STEP_OVERHEAD = 1024
# Replays after out-of-order spans may cost this many times the steps themselves.
_REPLAY_FACTOR = 4
_FREE_REPLAYS = 2000


def _order(step: Step) -> tuple[int, int, str]:
    """A model call comes before the tools that it asks for, even those that run inside it."""
    if step.sequence is not None:
        return step.end, step.sequence, step.span_id
    return (step.start, 1, step.span_id) if step.is_chat else (step.end, 0, step.span_id)


class Assembly:
    """The spans of one SDK run, or of one trace from another emitter."""

    def __init__(self, trace_id: str, on_fault: FaultHandler) -> None:
        self.trace_id = trace_id
        self.steps: dict[str, Step] = {}
        self.resources: dict[str, dict[str, Any]] = {}
        self.received: dict[str, Finding] = {}
        """Findings that the SDK or an earlier processor made."""
        self.summaries: dict[str, Summary] = {}
        self.run_id: str | None = None
        self.has_root = False
        self.checked = False
        self.reported: set[str] = set()
        self._on_fault = on_fault
        self._size = 0
        self._overflowed = False
        self._messages: dict[Message, Message] = {}
        self._last_chat: Step | None = None
        self._unfed: list[Step] = []
        self._live: dict[str | None, Analysis] = {}
        self._members: dict[str | None, list[Step]] = {}
        self._latest = (0, 0, "")
        self._stale = False
        self._exact = False
        self._replayed = 0
        self._numbered = self._highest = 0

    @property
    def size(self) -> int:
        return self._size + sum(analysis.size for analysis in self._live.values())

    def add(self, record: Record) -> None:
        self.run_id = self.run_id or record.run_id
        body = record.body
        if isinstance(body, Finding):
            self.received.setdefault(body.id, body)
        elif isinstance(body, Summary):
            self.summaries.setdefault(body.root_id, body)
        elif body.span_id not in self.steps:
            self.checked |= bool(body.checked)
            self.has_root |= self._is_root(body)
            if len(self.steps) >= MAX_STEPS and not self._is_root(body):
                self._overflowed = True
                return
            self._keep(body)
            self.resources[body.span_id] = record.resource or {}

    def _is_root(self, step: Step) -> bool:
        return step.span_id == self.run_id if self.run_id else step.is_root

    def _keep(self, step: Step) -> None:
        self.steps[step.span_id] = step
        self._unfed.append(step)
        self._exact = False
        self._size += _STEP_OVERHEAD + len(step.input or "") + len(step.output or "")
        if step.sequence is not None:
            self._numbered += 1
            self._highest = max(self._highest, step.sequence)
        if not step.is_chat:
            return
        # Every model call repeats the history and the tools. One copy is kept.
        for index, message in enumerate(step.input_messages or ()):
            if (kept := self._messages.setdefault(message, message)) is message:
                self._size += 200 + len(message.text)
            self._size += 8
            step.input_messages[index] = kept  # type: ignore[index]
        if self._last_chat and self._last_chat.tools == step.tools:
            step.tools = self._last_chat.tools
        self._last_chat = step

    def advance(self) -> list[Finding]:
        """Analyse what has come, and return the new findings that no later span can clear."""
        if self.checked:
            return []
        for step in sorted(self._unfed, key=_order):
            if step.kind is StepKind.OTHER:
                continue
            self._stale |= step.kind is StepKind.AGENT or _order(step) < self._latest
            self._latest = max(self._latest, _order(step))
            if not self._stale:
                self._analysis_for(step).add(step)
        self._unfed.clear()
        if self._stale:
            if self._replayed > _FREE_REPLAYS + _REPLAY_FACTOR * len(self.steps):
                return []
            self._replay()
        if self._numbered < self._highest:
            return []
        settled = [
            finding
            for analysis in self._live.values()
            if self._numbered or not analysis.history.gap
            for finding in analysis.findings
            if finding.id not in analysis.provisional
        ]
        return self.unreported(settled)

    def unreported(self, findings: Iterable[Finding]) -> list[Finding]:
        new = [f for f in findings if f.id not in self.reported and f.id not in self.received]
        self.reported.update(finding.id for finding in new)
        return new

    def _analysis_for(self, step: Step) -> Analysis:
        group = self._provisional_group(step)
        if group not in self._live:
            self._live[group] = self._new_analysis()
        return self._live[group]

    def _provisional_group(self, step: Step) -> str | None:
        """Until their agents come, the tools under different parents may be of different runs."""
        alone = step.kind is StepKind.TOOL and not self.run_id and self._last_chat is None
        return step.parent_id if alone else None

    def _new_analysis(self) -> Analysis:
        # The SDK has checked its own runs, but cannot report that its process died.
        return Analysis(self._on_fault, rules=(AbandonedRun,) if self.checked else RULES)

    def _replay(self, closing: bool = False) -> None:
        self._members = self._partition(closing)
        self._live = {group: self._analyse(steps) for group, steps in self._members.items()}
        self._replayed += len(self.steps)
        self._stale, self._exact = False, self.has_root

    def _analyse(self, steps: list[Step]) -> Analysis:
        analysis = self._new_analysis()
        events = [(_order(step), analysis.add, step) for step in steps]
        events += [
            ((s.start, -1, ""), analysis.begin, s) for s in steps if s.kind is StepKind.AGENT
        ]
        if self._numbered < self._highest:
            analysis.history.sources.miss(Blind.INCOMPLETE)
        for _, feed, step in sorted(events, key=lambda event: event[0]):
            feed(step)
        return analysis

    def _partition(self, closing: bool) -> dict[str | None, list[Step]]:
        """Steps by run. A trace holds several when it has several outermost agents."""
        steps = [s for s in self.steps.values() if s.kind is not StepKind.OTHER or self._is_root(s)]
        if self.run_id:
            return {None: steps}
        outermost = self._outermost_agents()
        several = len(set(outermost.values()) - {None}) > 1
        groups: dict[str | None, list[Step]] = defaultdict(list)
        for step in steps:
            if several and outermost[step.span_id]:
                groups[outermost[step.span_id]].append(step)
            else:
                groups[None if closing or self.has_root else self._provisional_group(step)].append(
                    step
                )
        return {
            group: members
            for group, members in groups.items()
            if any(step.kind is not StepKind.OTHER for step in members)
        }

    def _outermost_agents(self) -> dict[str, str | None]:
        found: dict[str, str | None] = {}
        for step in self.steps.values():
            chain: list[Step] = []
            link: Step | None = step
            while link and link.span_id not in found:
                found[link.span_id] = None  # Also ends a cycle of parents.
                chain.append(link)
                link = self.steps.get(link.parent_id or "")
            agent = found[link.span_id] if link else None
            for member in reversed(chain):
                agent = agent or (member.span_id if member.kind is StepKind.AGENT else None)
                found[member.span_id] = agent
        return found

    def close(self, cut_short: bool = False) -> list[Run]:
        """`cut_short` says that we stopped waiting, so a missing root is not the agent's fault."""
        if not self._exact:
            self._replay(closing=True)
        return [self._close(group, cut_short) for group in self._members if self._members[group]]

    def _close(self, group: str | None, cut_short: bool) -> Run:
        members = sorted(self._members[group], key=lambda step: (step.start, -step.end))
        roots = [s for s in members if s.span_id == group or self._is_root(s)]
        if not roots and not self.run_id and members[0].kind is StepKind.AGENT:
            # Its parent is in a service whose spans go elsewhere.
            roots = members[:1] if members[0].end >= max(step.end for step in members) else []
        ending = Ending.FINISHED if roots else Ending.INCOMPLETE if cut_short else Ending.SILENT
        if self._overflowed or (roots and self._numbered < self._highest and not self.checked):
            ending = Ending.INCOMPLETE
        analysis = self._live[group]
        analysis.history.root = roots[0] if roots else None
        run = analysis.close(self.trace_id, (roots or members)[0], ending)
        ids = {step.span_id for step in members}
        run.steps = members if len(self._members) > 1 else list(self.steps.values())
        if self.checked:
            self._take_sdk_verdict(run)
        # A parent that is missing is a span that was still open when the process died.
        received = [
            f for f in self.received.values() if f.span_id in ids or len(self._members) == 1
        ]
        own = [finding for finding in run.findings if finding.id not in self.received]
        evidence = {finding.id: finding for finding in run.findings}
        run.findings = [evidence.get(finding.id, finding) for finding in received] + own
        return run

    def _take_sdk_verdict(self, run: Run) -> None:
        summary = self.summaries.get(run.root.span_id)
        if summary:
            run.ending, run.unchecked, run.risk = summary.ending, summary.unchecked, summary.risk
        elif run.ending is Ending.FINISHED and len(self.steps) == 1:
            run.unchecked = {}  # The SDK writes no summary for a lone step that it fully checked.
        else:
            run.unchecked = {
                rule.name: Blind.INCOMPLETE for rule in RULES if rule is not AbandonedRun
            }
        if not summary:
            run.risk = risk.score([*run.findings, *self.received.values()], None)
