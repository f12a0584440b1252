"""Holds one run against a policy."""

from dataclasses import replace

from agentotel.analysis import cues
from agentotel.analysis.history import unseen
from agentotel.analysis.history.calls import Answer, Call
from agentotel.analysis.rule import RunContext
from agentotel.model.errors import BLOCKED, PolicyViolation, RunHalted
from agentotel.model.finding import Severity
from agentotel.model.messages import ToolSpec
from agentotel.model.run import Ending, UncheckedReason
from agentotel.model.step import Step, StepKind
from agentotel.policies import checks
from agentotel.policies.budgets import Spending
from agentotel.policies.compiled import CompiledPolicy
from agentotel.policies.context import RuleContext
from agentotel.policies.conversations import Conversations
from agentotel.policies.decisions import THE_RUN, Judgement
from agentotel.policies.file.tools import spelled
from agentotel.policies.tracker import CallTracker


class Watcher(CallTracker):
    """Judges each step: before it runs if the SDK calls `admit`, and otherwise afterwards."""

    def __init__(
        self, run: RunContext, policy: CompiledPolicy, conversations: Conversations
    ) -> None:
        super().__init__(run, policy, conversations)
        self.judgements: list[Judgement] = []
        self._spending = Spending()
        self._admitted: dict[str, Judgement] = {}
        self._ran: tuple[Call, Judgement] | None = None
        self._overspent: set[str] = set()
        self._offered: object = None

    def checks(self) -> list[Step]:
        return [check for judged in self.judgements for check in judged.checks(self.policy)]

    def carry_on(self, run: RunContext) -> None:
        super().carry_on(run)
        self._ran = None

    def lose_past(self) -> None:
        """Notes that steps were missed, so that anything may have happened."""
        self.history.sources.miss(UncheckedReason.INCOMPLETE)
        with self.memory.lock:
            self.memory.lose_past()
        self._spending.lose_count()

    def admit(self, step: Step, root: Step) -> PolicyViolation | RunHalted | None:
        """Returns what to raise, if the step must not run."""
        is_call = step.phase is None and step.kind is not StepKind.MODEL
        if is_call and self.policy.ignores(step.name):
            return None
        if self.policy.budgets:
            self._spending.note_start(root)
        with self.memory.lock:
            if step.phase is not None:
                judgement = self._change_phase(step, enforcing=True)
            elif step.kind is StepKind.MODEL:
                judgement = Judgement(step)
                self._check_budgets(judgement, starting=step.is_chat)
            else:
                self._doubt_earlier_calls(step)
                judgement = self._judge(self._as_call(step), step)
            call = judgement.call
            error = judgement.error() if judgement.breaches else None
            if call and error is None:
                self._let_through(call, step, judgement.is_wrapped)
            elif step.kind is StepKind.MODEL and self.policy.budgets and error is None:
                self._spending.start_model_call(step)
        self._keep(judgement)
        if error or call is None:
            self._report(judgement, stopped=error is not None)
            judgement = Judgement(step, None, judgement.subject)
        if step.kind is not StepKind.MODEL:
            self._admitted[step.span_id] = judgement
        return error

    def _report(self, judgement: Judgement, stopped: bool = False) -> None:
        """Turns breaches into findings. `stopped` says that we kept the step from running."""
        call = judgement.call
        for breach in judgement.breaches:
            rule = breach.rule
            budget = rule.check == "budget"
            if breach.unknown and not (stopped and rule.enforced):
                self.run.unchecked.setdefault(rule.name, breach.unknown)
                continue
            message = breach.message(THE_RUN if budget else judgement.subject)
            if stopped and rule.enforced:
                message += " It was stopped."
            # A call that its tool refused did no harm.
            refused = call and call.failed and not stopped and not budget
            severity = Severity.WARNING if refused else rule.spec.severity
            evidence = breach.evidence or str(call or "")
            subject = "run" if budget else None
            if call and judgement.step.is_chat and not budget:
                subject = call.key
            tool = self._declared_name(call) if call and not budget else None
            self.run.report(rule, judgement.step, severity, message, evidence, subject, tool=tool)

    def _declared_name(self, call: Call) -> str | None:
        """A policy declares a tool by naming it."""
        return call.name if call.name.lower() in self.policy.tool_names else call.declared_name

    def on_request(self, call: Call) -> None:
        if call.offered and call.offered is not self._offered:
            self._offered = call.offered
            self.policy.warn_of_typos(call.offered)
        self._declare_effect(call)
        if not self.policy.ignores(call.name):
            self._requests[call] = None

    def on_execution(self, call: Call) -> None:
        self._declare_effect(call)
        self._requests.pop(call, None)
        assert call.execution
        if not self.policy.ignores(call.name):
            self._ran = call, self._judge_finished(call, call.execution)

    def on_result(self, call: Call) -> None:
        if call in self._requests:  # Its tool has no span.
            del self._requests[call]
            judgement = self._keep(self._judge(call, call.step))
            self._use_approval(call)
            self._report(judgement)
        self._remember(call)

    def on_earlier_result(self, call: Call) -> None:
        self._declare_effect(call)
        if call.execution and self._is_wrapped(call, call.execution):
            self._admitted.pop(call.execution.span_id, None)
            return
        if call.execution and call.execution.internal:
            self._ran = call, self._judge_finished(call, call.execution)
        if call.execution or hash((call.id, call.signature)) not in self.memory.known:
            self._remember(call)

    def on_step(self, step: Step) -> None:
        if ran := self._ran:
            self._ran = None
            self._end_call(*ran)
        elif step.kind is StepKind.RETRIEVAL:
            call = self._as_call(step)
            self._end_call(call, self._judge_finished(call, step))
        elif step.phase is not None:
            if not self._admitted.pop(step.span_id, None):
                self._report(self._keep(self._change_phase(step, enforcing=False)))
        elif step.approves is not None:
            with self.memory.lock:
                self._note_approval(step, step.approves)
        elif not step.error and (step.kind is StepKind.REASONING or step.allowed is True):
            # A rule may ask that these come first. A check with no decision has allowed nothing.
            self._remember(self._as_call(step), step.output)
        elif step.kind is StepKind.MODEL:
            self._spending.add_model_call(step)
        self._release(step)
        if self.policy.budgets and step.kind in (StepKind.MODEL, StepKind.AGENT):
            judgement = Judgement(step)
            self._check_budgets(judgement, starting=False, final=step.is_root)
            self._report(self._keep(judgement))

    def on_answer(self, answer: Answer) -> None:
        if answer.step.message_index is not None:
            self._spending = Spending()  # Live, each turn of a transcript was a run.
        judgement = Judgement(answer.step, None, "The answer")
        context = self._context_at(answer.step, answer.text)
        for rule in self.policy.by_check["refuse"]:
            checks.apply(checks.refusal, rule, context, answer, judgement)
        self._report(self._keep(judgement))

    def on_close(self, ending: Ending) -> None:
        self._share_memory()
        root = self.history.root
        answer = self.history.answer
        if ending is not Ending.FINISHED or root is None or root.interruption or root.error:
            return
        for call in self._requests:  # Asked for, and nothing says that it did not run.
            if call.turn == call.thread.turn:
                judgement = self._judge(call, call.step)
                judgement.breaches = [b for b in judgement.breaches if b.rule.check != "approved"]
                self._report(self._keep(judgement))
        finishing = [(rule, rule.condition) for rule in self.policy.by_check["before_finish"]]
        judgement = Judgement(root)
        context = self._context_at(root, self._final_answer(root))
        if context.answer is None:
            for rule in self.policy.by_check["refuse"]:
                checks.apply(checks.refusal, rule, context, None, judgement)
        if (phase_rule := self.policy.phase_rule) and not self.memory.phase_is_forgotten:
            finishing.append((phase_rule, phase_rule.phases[context.phase].before_finish))
        for rule, condition in finishing:
            if condition and root.kind is StepKind.AGENT and not (answer and answer.says.waits):
                checks.apply(checks.before_finish, rule, context, condition, judgement)
        self._report(self._keep(judgement))

    def _final_answer(self, root: Step) -> str | None:
        """Is empty when the run plainly gave none, and `None` when we cannot tell."""
        if self.history.answer:
            return self.history.answer.text
        is_unrecorded = root.output is None and not self.history.chats
        return None if is_unrecorded or unseen.lacks_answer(self.history) else ""

    def _context_at(self, step: Step, answer: str | None = "") -> RuleContext:
        return RuleContext(self.policy, self.run, self.memory, step, answer=answer)

    def _keep(self, judgement: Judgement) -> Judgement:
        if judgement.passed or judgement.breaches:
            self.judgements.append(judgement)
        return judgement

    def _judge_finished(self, call: Call, step: Step) -> Judgement:
        if admitted := self._admitted.pop(step.span_id, None):
            return admitted
        if call.asked and step.input not in (None, call.raw_arguments) and not step.partial:
            ran = replace(call, raw_arguments=step.input)
            ran.declare(call.spec)  # Its effect may depend on its arguments.
            call = ran if ran.arguments is not None else call
        judgement = self._keep(self._judge(call, step))
        if step.error not in BLOCKED and step.interruption != "paused":
            self._use_approval(call)
        return judgement

    def _judge(self, call: Call, step: Step) -> Judgement:
        subject = f"`{call.name}`" if self._declared_name(call) else call.label
        judgement = Judgement(step, call, subject)
        chosen = not step.internal and step.kind is not StepKind.RETRIEVAL
        rules = self.policy.rules_for(call.name, chosen)
        if step.internal and self._is_wrapped(call, step):
            # The wrapper was judged, but it may have added arguments.
            judgement.is_wrapped = True
            rules = [r for r in rules if r.enforced and r.check in ("deny", "require")]
        if rules:
            context = RuleContext(self.policy, self.run, self.memory, step, call)
            context.is_wrapped = judgement.is_wrapped
            for rule in rules:
                checks.apply(checks.OF_CALLS[rule.check], rule, context, call, judgement)
            if judgement.is_wrapped:
                judgement.passed.clear()
                judgement.breaches = [b for b in judgement.breaches if not b.unknown]
        if chosen and self.policy.budgets:
            self._check_budgets(judgement, starting=True)
            self._spending.steps += 1
        return judgement

    def _check_budgets(self, judgement: Judgement, starting: bool, final: bool = False) -> None:
        """Budgets are checked at every step, so only a first breach and the last pass are kept."""
        found = Judgement(judgement.step)
        self._spending.note_start(found.step)
        context = self._context_at(found.step)
        for rule in self.policy.budgets:
            if rule.enforced or rule.name not in self._overspent:
                checks.apply(self._spending.excess, rule, context, starting, found)
        for breach in found.breaches:
            stops = starting and breach.rule.enforced
            if breach.rule.name in self._overspent and not stops:
                continue
            if breach.unknown and not stops:
                self.run.unchecked.setdefault(breach.rule.name, breach.unknown)
            else:
                self._overspent.add(breach.rule.name)
                judgement.breaches.append(breach)
        if final:
            judgement.passed += found.passed

    def _end_call(self, call: Call, judgement: Judgement) -> None:
        step = judgement.step
        if judgement.call:
            judgement.call.failed = call.failed or step.error is not None
        if not (call.done or step.error or step.interruption):
            self._remember(call, step.output)
        # A paused call will be made again, or not at all.
        if judgement.breaches and step.interruption != "paused":
            self._report(judgement)

    def _change_phase(self, step: Step, enforcing: bool) -> Judgement:
        judgement = Judgement(step)
        new = step.phase
        if phase_rule := self.policy.phase_rule:
            new = spelled(str(new), phase_rule.phases)
            checks.apply(checks.phase_change, phase_rule, self._context_at(step), new, judgement)
        stopped = (enforcing and judgement.blocking) or step.error
        if not stopped and (phase_rule is None or new in phase_rule.phases):
            self.memory.phase = new
        return judgement

    def _declare_effect(self, call: Call) -> None:
        """Gives a call the effect that the policy declares, which the built-in rules read too."""
        effect = self.policy.effect_of(call.name)
        if not effect:
            return
        if call.spec and call.spec.effect != effect:
            call.declare(replace(call.spec, effect=effect))
        elif not call.spec and call.name.lower() in self.policy.tool_names:
            call.declare(ToolSpec(call.name, effect=effect))
        self.run.note(cues.shown_by_call(call))  # The engine looked for cues before we did this.
