"""A run in progress: it feeds the engine, and hands what the engine finds to a publisher."""

import sys
import threading
from collections import deque
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from itertools import islice
from types import ModuleType
from typing import TYPE_CHECKING, cast

from opentelemetry import trace

from agentotel.formats.spans import steps
from agentotel.model.attribution import Attribution
from agentotel.model.errors import PolicyViolation, RunHalted
from agentotel.model.faults import guard
from agentotel.model.lazy import lazy
from agentotel.model.messages import Message, ToolCall, ToolSpec
from agentotel.model.step import Step, StepKind
from agentotel.sdk import declared
from agentotel.sdk.content.evidence import Evidence
from agentotel.sdk.content.histories import WrittenHistories
from agentotel.sdk.content.masking import mask
from agentotel.sdk.declared import private_tools
from agentotel.sdk.tracing.publisher import Places, Publisher, write_provenance
from agentotel.sdk.tracing.run_facts import NO_FACTS, RunFacts
from agentotel.sdk.tracing.services import Services

if TYPE_CHECKING:
    from agentotel.analysis.engine import Analysis
    from agentotel.model.run import Ending, Run
    from agentotel.policies.watcher import Watcher

MAX_BYTES = 128 * 2**20
# Bounds the engine's time on one step: milliseconds for prose, tens for a list of ids.
STEP_CONTENT = 384 * 1024
# The step that traces the answer for the summary has also judged that answer.
_ANSWER_SHARE = 1 / 3
_MAX_PLACES = 20_000  # Twice the steps that the engine reads of a run.
_KEPT_PLACES = 256
_ENGINE = "agentotel.analysis.engine"


@cache
def _engine() -> ModuleType:
    """The first run that is checked loads the rules, and later their verdicts, not `init()`."""
    return import_module(_ENGINE)


class LiveRun:
    """Feeds a run's steps to the engine and the policy as they begin and end.

    Most runs are one call and nothing comes of it, so each part is made when it is first needed.
    """

    halt: RunHalted | None = None
    closed = False
    private = False
    """A step was not to be captured, and evidence or an exception's text may quote it."""
    invented_tools: frozenset[str] = frozenset()
    """Names that a model asked for and was not offered. They are content."""
    size = 0
    _held = 0
    _analysis: "Analysis | None" = None
    _early_agents: tuple[Step, ...] | None = None
    """The agents that have begun, while the analysis is still to be made."""
    _evidence: Evidence | None = None
    _enforcer: "Watcher | None" = None
    """The policy's watcher, if it enforces. It outlives an analysis that is given up."""
    _has_checks = False
    _summarised = False
    _feeding = False
    _open_steps = 0
    _ended_steps = 0
    _reported = 0

    def __init__(self, runtime: Services, root: Step, facts: RunFacts) -> None:
        settings = runtime.settings
        self.runtime = runtime
        self.root = root
        self.facts = facts
        self.tracer = runtime.providers.tracer()
        self.policy = settings.policy
        self._halt_on = settings.halt_on
        self.checked = settings.detect or bool(settings.halt_on)
        self._process = runtime.open_runs.process
        self._lock = threading.RLock()
        self._places: Places = {}
        if self.policy:
            analysis = self._begin_analysis()
            if self.policy.is_enforced:
                self._enforcer = cast("Watcher", analysis.watcher)
        elif self.checked:
            self._early_agents = ()
        if (self.checked or self.policy) and (folder := runtime.providers.failures):
            self._evidence = Evidence(folder, settings.redact)

    @property
    def publisher(self) -> Publisher:
        return Publisher(self.runtime, self.root, self.facts, self.tracer)

    @lazy
    def _histories(self) -> dict[tuple[bool, bool], WrittenHistories]:
        return {}

    @lazy
    def _ended(self) -> deque[Step]:
        """The steps that have ended, and that the engine has yet to read."""
        return deque()

    def _new_analysis(self, checked: bool) -> "Analysis":
        rules = None if checked else ()
        analysis: Analysis = _engine().Analysis(guard.handle, STEP_CONTENT, rules, self.policy)
        analysis.history.is_withheld = self._is_withheld
        return analysis

    def _begin_analysis(self) -> "Analysis":
        early_agents = self._early_agents or ()
        self._early_agents = None
        analysis = self._new_analysis(self.checked)
        analysis.halt_on = frozenset(self._halt_on)
        for agent in early_agents:
            analysis.begin(agent)
        self._analysis = analysis
        return analysis

    @property
    def is_open(self) -> bool:
        """A forked child has a copy of its parent's runs, which it can never see to the end."""
        return not self.closed and self._process == self.runtime.open_runs.process

    def histories(self, step: Step, exported: bool) -> WrittenHistories | None:
        """Returns the calls that a span may refer to, which went wherever its content goes."""
        if not step.is_chat or self.runtime.settings.whole_histories:
            return None
        destinations = exported, self.runtime.recorder is not None
        return self._histories.setdefault(destinations, WrittenHistories())

    def add_facts(self, facts: RunFacts) -> None:
        self.facts = self.facts.merge(facts)

    def begin(self, step: Step, span_context: trace.SpanContext) -> None:
        with self._lock:
            self._open_steps += 1
            if self._analysis is None and self._early_agents is None:
                return
            if len(self._places) < _MAX_PLACES:
                self._places[step.span_id] = step, span_context
            if step.kind is not StepKind.AGENT:
                return
            if self._early_agents is None or _ENGINE in sys.modules:
                (self._analysis or self._begin_analysis()).begin(step)
            else:  # The rules may load in the background until a step ends.
                self._early_agents += (replace(step),)  # As it is now: it may change later.

    def resume(self, agent: Step, messages: list[Message]) -> None:
        """Gives the policy the conversation that a framework saved when it paused `agent`."""
        with self._lock:
            if self._analysis and self._watcher():
                self._analysis.resume(agent, messages)

    def note_checkpoint(self, thread: str, checkpoint: str) -> None:
        """Records that this process has seen a framework's thread up to the checkpoint."""
        with self._lock:
            if watcher := self._watcher():
                with watcher.memory.lock:
                    watcher.memory.add_checkpoint(thread, checkpoint)

    def last_checkpoint(self, thread: str) -> str | None:
        with self._lock:
            watcher = self._watcher()
            return watcher.memory.checkpoints.get(thread) if watcher else None

    def take_over(self, messages: list[Message]) -> None:
        """Tells the policy that the messages are all that is known of the time before a pause."""
        with self._lock:
            if watcher := self._watcher():
                watcher.take_over(messages)

    def share_memory(self, key: str) -> None:
        """Runs with no conversation id share what the policy remembers if they give one key."""
        with self._lock:
            if watcher := self._watcher():
                watcher.join(key)

    def judge(self, step: Step) -> PolicyViolation | RunHalted | None:
        """Hold a step that is about to run against the policy. Returns what to raise."""
        assert self.policy
        undeclared = step.kind is StepKind.TOOL and not (step.spec and step.spec.effect)
        if undeclared and step.name in declared.writes:
            step.spec = replace(step.spec or ToolSpec(step.name), effect="write")
        with self._lock:
            judged = False
            error = None
            with guard:
                if watcher := self._watcher():
                    self.facts.stamp(step)
                    error = watcher.admit(step, self.root)
                    judged = True
            if not judged:
                error = self.policy.deny_unseen(step)
            if isinstance(error, RunHalted):
                self.halt = self.halt or error
            return error

    def lose_past(self) -> None:
        """The run may continue one that we cannot name, so enforced rules on history must deny."""
        with self._lock:
            if self._enforcer and not (self.facts.conversation_id or self.root.conversation_id):
                self._enforcer.lose_past()

    def _watcher(self) -> "Watcher | None":
        watcher = cast("Watcher | None", self._analysis and self._analysis.watcher)
        if watcher and (conversation := self.facts.conversation_id or self.root.conversation_id):
            watcher.join(conversation)
        return watcher

    def end(self, step: Step, span: trace.Span, has_content: bool = True) -> list[Attribution]:
        """Returns the provenance of the step's arguments, once it is written on `span`.

        The run closes with its last step, which may be a stream that outlives the root.
        """
        with self._lock:
            self._open_steps -= 1
            self._ended_steps += 1
            step.sequence = self._ended_steps
            is_lone = step is self.root and self._ended_steps == 1 and self._is_lone_call()
            if self._early_agents is not None:
                if is_lone and _engine().is_plainly_sound(step):
                    self.closed = True
                    return []
                self._begin_analysis()
            self._held += len(step.input or "") + len(step.output or "")
            if step.reply and step.reply.tool_calls:
                self._note_requests(step, step.reply.tool_calls)
            if step.error:
                with guard:
                    self._note_error_code(step)
            if self._analysis is None:
                self.closed = self._open_steps == 0
                return []
            evidence = self._evidence
            if evidence:
                with guard:
                    self._held += evidence.hold(step, has_content)
            self._ended.append(step)
            # The garbage collector may end a dropped stream while this thread is in the engine.
            if self._feeding:
                return []
            self._feeding = True
            watcher = self.policy and self._watcher()
            try:
                if is_lone and self._analysis:
                    self._analysis.expect_lone_call()
                while self._ended:
                    ended = self._ended.popleft()
                    if self._analysis:
                        self._analysis.add(ended)
                    if self._enforcer and self._analysis and self._analysis.watcher is None:
                        self._read_afresh(ended, self._analysis, self._enforcer)
                sources = [] if is_lone else self._attribute(step, span)
            finally:
                self._feeding = False
            self.closed = self._open_steps == 0
            analysis = self._analysis
            if analysis is None:
                return []
            places = self._places
            closed = self.closed
            run = self._conclude(analysis, finished=True) if closed else None
            findings = analysis.findings[self._reported :]
            self._reported += len(findings)
            for finding in findings:
                if self.halt is None and not self._halt_on.isdisjoint((finding.kind, finding.rule)):
                    self.halt = RunHalted(finding.rule, finding.message)
            checks = []
            if watcher and watcher.judgements:
                is_wanted = span.is_recording() or self.runtime.recorder or evidence
                checks = watcher.checks() if is_wanted else []
                watcher.judgements.clear()
                self._has_checks = True
            if evidence:
                for check in checks:
                    evidence.hold(check, has_content=False)
        for check in checks:
            with guard:
                self.publisher.span(steps.to_span(check, {}, {}), places)
        if findings:
            private = self.private or not private_tools.isdisjoint(analysis.history.calls_to)
            self.publisher.findings(findings, places, private)
        if not closed:
            self._resize(analysis.size + self._held)
        else:
            self._enforcer = None
            self._summarise_once(run, places)
        return sources

    def _read_afresh(self, step: Step, analysis: "Analysis", enforcer: "Watcher") -> None:
        """Enforcement goes on when the analysis stops at a step, by its limit or a fault."""
        places = self._places
        self._summarise_once(self._give_up(analysis), places)
        self._places = dict(islice(reversed(places.items()), _KEPT_PLACES))
        assert self._analysis
        self._analysis.add(step)
        if self._analysis.watcher is None:
            enforcer.lose_past()
            self._give_up(self._analysis)

    def _is_lone_call(self) -> bool:
        unaided = self.facts is NO_FACTS and not self.policy
        return self.root.kind is StepKind.TOOL and not self._open_steps and unaided

    def _attribute(self, step: Step, span: trace.Span) -> list[Attribution]:
        has_calls = step.kind is StepKind.TOOL or (step.reply and step.reply.tool_calls)
        sources: list[Attribution] = []
        if self._analysis and has_calls and (span.is_recording() or self.runtime.recorder):
            with guard:
                sources = self._analysis.attributions.of_step(step)
                write_provenance(span, step.span_id, sources, self._places)
        return sources

    def _note_error_code(self, step: Step) -> None:
        from agentotel.analysis import failure_codes

        history = self._analysis.history if self._analysis else None
        step.error_code = failure_codes.of_step(step, history)

    def _is_withheld(self, text: str) -> bool:
        if self.private:
            return True
        with guard:
            return mask(text, self.runtime.settings.redact) != text
        return True

    def _note_requests(self, step: Step, calls: tuple[ToolCall, ...]) -> None:
        self._held += sum(len(call.arguments) for call in calls)
        if step.tools is not None:
            offered = {spec.name for spec in step.tools}
            self.invented_tools |= {call.name for call in calls}
            self.invented_tools -= offered

    def stop_checking(self) -> None:
        """Give up the run's memory. Its steps are still traced, and its policy is enforced."""
        if not self._lock.acquire(blocking=False):
            return
        try:
            if self._feeding or self._analysis is None:
                return
            places = self._places
            run = self._give_up(self._analysis)
        finally:
            self._lock.release()
        self._summarise_once(run, places)

    def _give_up(self, analysis: "Analysis") -> "Run | None":
        run = self._conclude(analysis, finished=False)
        if self._enforcer:
            self.private |= not private_tools.isdisjoint(analysis.history.calls_to)
            self._analysis = self._new_analysis(checked=False)
            self._analysis.findings += analysis.findings[self._reported :]
            self._analysis.watcher = self._enforcer
            self._enforcer.carry_on(self._analysis)
            self._reported = self._held = 0
        return run

    def _conclude(self, analysis: "Analysis", finished: bool) -> "Run | None":
        """Ends the analysis. Returns the run, unless it is to be neither summarised nor kept."""
        from agentotel.model.run import Ending

        self._analysis = None
        self._places = {}
        if self.size:
            self._resize(0)
        ending = analysis.finish(self.root, Ending.FINISHED if finished else Ending.INCOMPLETE)
        run = None
        if self._ended_steps > 1 or analysis.unchecked or analysis.findings or self.policy:
            run = self._sum_up(analysis, ending)
        analysis.release()
        return run

    def _sum_up(self, analysis: "Analysis", ending: "Ending") -> "Run":
        run = analysis.sum_up(self.root.trace_id, self.root, ending)
        if self.runtime.settings.risk_model:
            from agentotel.analysis.risk_model import rescore

            rescore(run)
        # The arguments are on their own spans.
        run.provenance = partial(analysis.attributions.of_answer, _ANSWER_SHARE)
        return run

    def _summarise_once(self, run: "Run | None", places: Places) -> None:
        if self._summarised or run is None:
            return
        self._summarised = True
        evidence, self._evidence = self._evidence, None
        if evidence and run.findings:
            with guard:
                evidence.keep(run, self.publisher.resource, self.private)
        if self.checked and (self._ended_steps > 1 or run.unchecked or self._has_checks):
            self.publisher.summary(run, places)

    def _resize(self, size: int) -> None:
        open_runs = self.runtime.open_runs
        with open_runs.lock:
            # Another thread may just have stopped this run's analysis.
            self.size = 0 if self._analysis is None else size
            open_runs.resize(self, self.size)
        if self.size and open_runs.size > MAX_BYTES:
            open_runs.shrink_to(MAX_BYTES)

    def after_fork(self) -> None:
        self._lock = threading.RLock()
        self._feeding = False
