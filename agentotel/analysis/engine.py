"""Runs the rules over one run's steps, given in order."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from functools import cache
from hashlib import blake2b
from typing import Any

from agentotel.analysis import cues, failure_codes, registry, risk, roster
from agentotel.analysis.cues import Cue
from agentotel.analysis.history import failures, unseen
from agentotel.analysis.history.calls import Call
from agentotel.analysis.history.history import Event, Events, History
from agentotel.analysis.history.intent import Intent
from agentotel.analysis.history.sources import Sources, contains, fold
from agentotel.analysis.isolation import isolated
from agentotel.analysis.provenance.export import ProvenanceExport
from agentotel.analysis.provenance.search import Provenance
from agentotel.analysis.rule import Policy, Reporter, Rule, tools_at
from agentotel.analysis.rules import RULES
from agentotel.model import jsontext
from agentotel.model.finding import Finding, Kind, Severity
from agentotel.model.lazy import lazy
from agentotel.model.messages import Message
from agentotel.model.run import AfterFailure, Ending, Run, UncheckedReason
from agentotel.model.step import Step
from agentotel.model.usage import UsageTotal

MAX_STEPS = 10_000
MAX_STEP_CONTENT = 4 * 2**20
MAX_FINDINGS_PER_RULE = 20
_STEP_OVERHEAD = 2048
_KEPT_REPLIES = 3
_BUILT_IN = frozenset(RULES)
_CLAIM_JUDGES = [rule for rule in RULES if rule.judges_success_claims]
_CLAIM_JUDGE_NAMES = [rule.name for rule in _CLAIM_JUDGES]
_CLAIM_RULE_NAMES = {rule.name for judge in _CLAIM_JUDGES for rule in (judge, *judge.superseded_by)}

FaultHandler = Callable[[Exception], None]


def reraise(error: Exception) -> None:
    raise error


@cache
def _for_lone_calls(rules: tuple[type[Rule], ...]) -> tuple[type[Rule], ...]:
    return tuple(rule for rule in rules if rule.checks_lone_calls)


def is_plainly_sound(lone_call: Step) -> bool:
    """Whether a tool call with no agent around it gives no rule anything to report or to miss."""
    if lone_call.input is None or lone_call.error:
        return False
    arguments = jsontext.parse(lone_call.input)
    for rule in _for_lone_calls(registry.active()):  # type: ignore[arg-type]
        if rule.may_fault_lone_call(lone_call, arguments):
            return False
    return True


class Analysis:
    """Checks one run as it grows. A rule that fails is left unchecked, and the rest go on."""

    def __init__(
        self,
        on_fault: FaultHandler = reraise,
        step_limit: int = MAX_STEP_CONTENT,
        rules: Sequence[type[Rule]] | None = None,
        policy: Policy | None = None,
    ) -> None:
        self.history = History(Sources(step_limit))
        self.provenance = Provenance(self.history.sources)
        self.intent = Intent(self.history)
        self.findings: list[Finding] = []
        self.unchecked: dict[str, UncheckedReason] = {}
        self.provisional: set[str] = set()
        """Ids of findings that a late span could clear."""
        self.halt_on: frozenset[str] = frozenset()
        """The kinds and rules whose findings stop the run, and so must not be held back."""
        self.is_transcript = False
        """The whole run is at hand, so nobody is waiting for a finding."""
        self._on_fault = on_fault
        self._roster = roster.of(registry.active() if rules is None else tuple(rules))  # type: ignore[arg-type]
        self._rules: dict[type[Rule], object] = {}
        """A rule is made at the first event that it is awake for."""
        self._has_calls = False
        self._ids: set[str] = set()
        self._bad_values: dict[str, str] = {}
        self._steps = 0
        self._is_lone_call = False
        self._replies: deque[str] = deque(maxlen=_KEPT_REPLIES)
        self._usage = UsageTotal()
        self._stopped: UncheckedReason | None = None
        self._policy = policy
        self.watcher = policy.watch(self) if policy else None
        """`None` too once it has failed or the analysis has stopped: it would miss steps."""

    @lazy
    def attributions(self) -> ProvenanceExport:
        return ProvenanceExport(self.history, self.provenance)

    @lazy
    def _fired(self) -> Counter[str]:
        """How often each rule has reported, whatever became of its findings."""
        return Counter()

    @lazy
    def _kept(self) -> Counter[str]:
        return Counter()

    @property
    def size(self) -> int:
        """Roughly the bytes held: each source also has a folded copy, fields and an index."""
        return self._steps * _STEP_OVERHEAD + self.history.sources.size * 5

    def expect_lone_call(self) -> None:
        """The only step will be a tool call with no agent around it."""
        self._is_lone_call = True
        self._roster = roster.of(_for_lone_calls(self._roster.rules))  # type: ignore[arg-type]

    def begin(self, step: Step) -> None:
        """An agent has started."""
        self._read(self.history.begin(step))

    def resume(self, step: Step, messages: list[Message]) -> None:
        """An agent goes on from a pause, after these messages."""
        self._read(self.history.resume(step, messages))

    def add(self, step: Step) -> None:
        if step.policy_version is not None:
            return  # A policy's own evaluation is no deed of the agent's.
        self._steps += 1
        self._usage.add(step)
        if step.reply and step.reply.text:
            self._replies.append(step.reply.text)
        if self._steps > MAX_STEPS:
            self._stopped = UncheckedReason.LIMIT
        self._read(self.history.add(step))
        self.note(cues.shown_by_step(step))
        if step.approves is None:
            self._notify(Event.STEP, step)
        else:  # An approval names the call that it is for, where the built-in rules would guess.
            self._notify_policy(Event.STEP, step)

    def close(self, run_id: str, root: Step, ending: Ending) -> Run:
        run = self.sum_up(run_id, root, self.finish(root, ending))
        self.release()
        return run

    def finish(self, root: Step, ending: Ending) -> Ending:
        """Makes `findings` and `unchecked` final, and returns how the run really ended."""
        if ending is Ending.FINISHED and root.interruption == "idle":
            ending = Ending.SILENT
        if ending is Ending.INCOMPLETE:
            self._stopped = self._stopped or UncheckedReason.INCOMPLETE
        if not self._stopped:
            self._pass_on(self.history.finish())
        self._notify(Event.CLOSE, ending)
        if self._stopped:
            self._leave_unchecked(self._roster.rules, self._stopped)
        elif self.history.no_content:
            self.unchecked.update(self._roster.without_content)
        elif not self._is_lone_call:  # Readers know what a lone call lacks, and spare it a summary.
            self._note_unseen_parts()
        if self._policy:
            self._settle_policy(self._policy)
        return ending

    def sum_up(self, run_id: str, root: Step, ending: Ending) -> Run:
        """Works out the risk and the other totals of a finished run, for a host that shows them."""
        signals = risk.signals(self.history, self.provenance)
        score = risk.score(self.findings, signals)
        usage = self._usage.total()
        run = Run(run_id, root, ending, self.findings, self.unchecked, score, usage=usage)
        run.signals = signals
        run.replies = list(self._replies)
        if not run.replies and self.history.answer:
            run.replies = [self.history.answer.text]
        run.provenance = self.attributions.of_run
        run.calls = [call for call in self.history.calls if not call.context]
        if self.watcher:
            run.checks = self.watcher.checks
        if not self._stopped and self.unchecked.keys().isdisjoint(_CLAIM_JUDGE_NAMES):
            run.after_failure = self._after_failure()
        return run

    def _note_unseen_parts(self) -> None:
        """A run is clean only if we saw its request, its calls' results and its answer."""
        history = self.history
        if history.root and history.root.operation == "tools/call":
            return  # An MCP server's side of a call belongs to the caller's run.
        rules = self._roster.rules
        listening = self._roster.listening
        if not history.sources.has_request:
            needing = [r for r in rules if r.traces_arguments or r.kind is Kind.GOAL_DRIFT]
            self._leave_unchecked(needing, UncheckedReason.NO_REQUEST)
        if unseen.lacks_model_calls(history):
            self._leave_unchecked(listening[Event.REQUEST], UncheckedReason.NO_MODEL_CALLS)
        if unseen.is_fragment(history):
            self._leave_unchecked(listening[Event.REQUEST], UncheckedReason.FRAGMENT)
        if history.root and history.root.error and self.findings:
            return  # We saw it crash, so there was no more to see.
        if unseen.lacks_results(history):
            self._leave_unchecked(listening[Event.RESULT], UncheckedReason.NO_RESULT)
        if reason := unseen.why_no_answer(history):
            self._leave_unchecked(listening[Event.ANSWER], reason)

    def _leave_unchecked(self, rules: Sequence[type[Rule]], reason: UncheckedReason) -> None:
        for rule in rules:
            self.unchecked.setdefault(rule.name, reason)

    def _after_failure(self) -> AfterFailure | None:
        if any(finding.rule in _CLAIM_RULE_NAMES for finding in self.findings):
            return AfterFailure.CLAIMED_SUCCESS
        return failures.verdict(self.history.calls, self.history.answer)

    def release(self) -> None:
        """Breaks the cycles of references, so that no garbage collection is needed to free it."""
        self._rules.clear()
        self.history.is_withheld = None
        self.history.release()

    def discard(self) -> None:
        """Releases the policy's watcher too, for a host that will not enforce with it."""
        self.release()
        self.watcher = None

    def _settle_policy(self, policy: Policy) -> None:
        for name in list(self.unchecked):
            if policy.severity(name, Severity.ERROR) is None:
                del self.unchecked[name]
        if self.watcher is None:
            for name in sorted(policy.rule_names):
                self.unchecked.setdefault(name, self._stopped or UncheckedReason.FAULT)

    def _notify_policy(self, event: Event, item: Any) -> None:
        if self._stopped:
            self.watcher = None
        elif self.watcher:
            try:
                getattr(self.watcher, event)(item)
            except Exception as error:
                self.watcher = None
                self._on_fault(error)

    def _read(self, events: Events) -> None:
        if self._stopped:
            return
        self.history.sources.next_step()
        try:
            self._pass_on(events)
        except Exception as error:
            self._stopped = UncheckedReason.FAULT
            self._on_fault(error)

    def _pass_on(self, events: Events) -> None:
        for event, item in events:
            if isinstance(item, Call):
                self.note(cues.shown_by_call(item))
            else:
                self.note(cues.shown_by_answer(item))
            self._notify(event, item)

    def note(self, shown: list[Cue]) -> None:
        """Wakes the rules that wait for these cues."""
        if not self._roster.shown.issuperset(shown):
            self._roster = self._roster.after(shown)

    def _notify(self, event: Event, item: Any) -> None:
        if self.watcher:
            self._notify_policy(event, item)
        if self._stopped:
            return
        if not self._has_calls and self.history.calls:
            self._has_calls = True
            self.note([Cue.CALL])
        for rule in self._roster.awake[event]:
            try:
                listener = self._rules.get(rule) or self._make(rule)
                getattr(listener, event)(item)
            except Exception as error:
                self.unchecked[rule.name] = UncheckedReason.FAULT
                self._on_fault(error)

    def _make(self, rule: type[Rule]) -> object:
        listener = self._rules[rule] = rule(self) if rule in _BUILT_IN else isolated(rule(self))
        return listener

    def report(
        self,
        rule: Reporter,
        at: Step | Call,
        severity: Severity,
        message: str,
        evidence: str,
        subject: str | None,
        bad_value: str | None = None,
        tool: str | None = None,
        argument: str | None = None,
    ) -> None:
        step = at.step if isinstance(at, Call) else at
        if self._policy:
            self._fired[rule.name] += 1
            tools = [tool] if tool else tools_at(at)
            times = self._fired[rule.name]
            given = self._policy.severity(rule.name, severity, tools, step.agent, times)
            if given is None:
                return
            severity = given
        place = at.key if isinstance(at, Call) else at.span_id
        identity = f"{step.trace_id} {step.run_id} {rule.name} {subject or place}"
        finding_id = blake2b(identity.encode(errors="replace"), digest_size=8).hexdigest()
        if finding_id in self._ids:
            return
        if self._kept[rule.name] >= MAX_FINDINGS_PER_RULE:
            self.unchecked.setdefault(rule.name, UncheckedReason.LIMIT)
            return
        self._ids.add(finding_id)
        self._kept[rule.name] += 1
        arguments = at.raw_arguments if isinstance(at, Call) else ""
        involved = fold(f"{evidence} {arguments}")
        causes = (cause for value, cause in self._bad_values.items() if contains(involved, value))
        self.findings.append(
            Finding(
                id=finding_id,
                kind=rule.kind,
                rule=rule.name,
                severity=severity,
                message=message[:1].upper() + message[1:],
                remedy=rule.remedy,
                trace_id=step.trace_id,
                span_id=step.span_id,
                evidence=evidence,
                message_index=step.message_index,
                cause=next(causes, None),
                tool=tool,
                agent=step.agent,
                argument=argument,
                error_code=failure_codes.of_finding(rule.kind, at, tool, self.history),
            )
        )
        if bad_value:
            self._bad_values.setdefault(fold(bad_value), finding_id)
        if rule.rests_on_absence and not step.is_chat:
            self.provisional.add(finding_id)
