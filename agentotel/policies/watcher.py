"""Holds one run against a policy."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING

from agentotel.analysis.history.calls import Answer, Call, excerpt
from agentotel.analysis.rule import PolicyWatcher, RunContext
from agentotel.model.errors import BLOCKED, PolicyViolation, RunHalted
from agentotel.model.finding import Severity
from agentotel.model.messages import Message, ToolSpec
from agentotel.model.run import Ending, UncheckedReason
from agentotel.model.step import Step, StepKind
from agentotel.policies import gaps
from agentotel.policies.budgets import Spending
from agentotel.policies.checks import approval_for
from agentotel.policies.coercion import arguments_of
from agentotel.policies.context import Situation
from agentotel.policies.decisions import Breach, Judgement, Unknown
from agentotel.policies.file.conditions import Condition
from agentotel.policies.file.tools import spelled
from agentotel.policies.memory import Memory, PastCall
from agentotel.text import tool_names

if TYPE_CHECKING:
    from agentotel.policies.policy import Policy, PolicyRule

_RECENT_REQUESTS = 32
_MAX_WAITING = 512
_MAX_BULK_UNDER_PRESSURE = 256 * 1024
_THE_RUN = "The run"


class Watcher(PolicyWatcher):
    """The SDK calls `admit` before a step runs. Any other step is judged once it has run."""

    def __init__(self, run: RunContext, policy: "Policy") -> None:
        super().__init__(run)
        self.policy = policy
        self.memory = Memory()
        self.judgements: list[Judgement] = []
        self._spending = Spending()
        self._admitted: dict[str, Judgement] = {}
        self._approvals_in_use: dict[str, PastCall] = {}
        """By span id. A call that pauses gives its approval back."""
        self._unjudged: dict[Call, None] = {}
        self._asked_before: deque[Call] = deque(maxlen=_MAX_WAITING)
        """The requests that were open when the run's history was given up."""
        self._ran: tuple[Call, Judgement] | None = None
        self._without_result: dict[Call, PastCall] = {}
        self._overspent: set[str] = set()
        self._offered: object = None
        self._conversation: str | None = None

    def checks(self) -> list[Step]:
        name, version = self.policy.name, self.policy.version
        kept_too = self.policy.file.spans == "all"
        return [c for judged in self.judgements for c in judged.checks(name, version, kept_too)]

    def join(self, conversation: str) -> None:
        """Go on from the conversation's earlier runs. What this one has done so far is added."""
        if self._conversation is None:
            self._conversation, own = conversation, self.memory
            self.memory = self.policy.conversations.share(conversation, own)
            if self.memory is not own:
                self.memory.absorb(own)

    def carry_on(self, run: RunContext) -> None:
        """Goes on with the facts gathered so far, in a history that starts in mid-run."""
        self._asked_before.extend(self._unjudged)
        for call in self._unjudged:
            call.thread.messages = []
        self._unjudged = {}
        self._without_result = {}
        self._ran = None
        self.run = run
        self.history = run.history
        self.history.sources.miss(UncheckedReason.INCOMPLETE)
        with self.memory.lock:
            if self._conversation is None and self.memory.bulk > _MAX_BULK_UNDER_PRESSURE:
                self.memory.drop_bulk()

    def lose_past(self) -> None:
        """Steps were missed, so anything may have happened."""
        self.history.sources.miss(UncheckedReason.INCOMPLETE)
        with self.memory.lock:
            self.memory.lose_past()
        self._spending.lose_count()

    def take_over(self, messages: list[Message]) -> None:
        """The conversation comes from another process, and the messages are all that it left."""
        with self.memory.lock:
            if not messages:
                self.memory.lose_past()
                return
            asked_for = {call.name for message in messages for call in message.tool_calls}
            self.memory.retold_tools = asked_for | (self.memory.retold_tools or set())

    def _doubt_earlier_calls(self, step: Step) -> None:
        """A call that code makes leaves no message, so another process may have made it too."""
        retold = self.memory.retold_tools
        if retold is None or step.name not in self.policy.remembered:
            return
        if step.call_id or any(call.name == step.name for call in self._unjudged):
            retold.add(step.name)
        if step.name not in retold:
            self.memory.forgotten.add(step.name.lower())

    def admit(self, step: Step, root: Step) -> PolicyViolation | RunHalted | None:
        """Returns what to raise, if the step must not run."""
        if (
            step.phase is None
            and step.kind is not StepKind.MODEL
            and self.policy.ignores(step.name)
        ):
            return None
        if self.policy.budgets:
            self._spending.note_start(root)
        with self.memory.lock:
            if step.phase is not None:
                judgement = self._change_phase(step, enforcing=True)
            elif step.kind is StepKind.MODEL:
                judgement = Judgement(step, None, _THE_RUN)
                self._check_budgets(judgement, starting=step.is_chat)
            else:
                self._doubt_earlier_calls(step)
                judgement = self._judge(self._as_call(step), step)
            call, error = judgement.call, judgement.error() if judgement.breaches else None
            if call and error is None:
                self._let_through(call, step, judgement.is_echo)
            elif step.kind is StepKind.MODEL and self.policy.budgets and error is None:
                self._spending.start_model_call(step)
        self._keep(judgement)
        if error or call is None:
            self.report_breaches(judgement, stopped=error is not None)
            judgement = Judgement(step, None, judgement.subject)
        if step.kind is not StepKind.MODEL:
            self._admitted[step.span_id] = judgement
        return error

    def _let_through(self, call: Call, step: Step, is_echo: bool) -> None:
        running = self.memory.running
        if not is_echo and (approval := self._use_approval(call)):
            self._approvals_in_use[step.span_id] = approval
        outer = running.get(step.parent_id or "") if is_echo else None
        past = outer or PastCall(
            call.name, arguments_of(call), None, has_gaps=bool(step.marks_gaps)
        )
        if not outer and call.name in self.policy.remembered:
            past.only_reads = (self.policy.effect_of(call.name) or call.effect) == "read"
        running[step.span_id] = past

    def report_breaches(self, judgement: Judgement, stopped: bool = False) -> None:
        """`stopped` says that we kept the step from running."""
        call = judgement.call
        for breach in judgement.breaches:
            rule, budget = breach.rule, breach.rule.demand == "budget"
            if breach.unknown and not (stopped and rule.enforced):
                self.run.unchecked.setdefault(rule.name, breach.unknown)
                continue
            message = breach.message(_THE_RUN if budget else judgement.subject)
            message += " It was stopped." if stopped and rule.enforced else ""
            # A call that its tool refused did no harm.
            refused = call and call.failed and not stopped and not budget
            severity = Severity.WARNING if refused else rule.spec.severity
            evidence = breach.evidence or str(call or "")
            subject = "run" if budget else call.key if call and judgement.step.is_chat else None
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
            self._unjudged[call] = None

    def on_execution(self, call: Call) -> None:
        self._declare_effect(call)
        self._unjudged.pop(call, None)
        assert call.execution
        if not self.policy.ignores(call.name):
            self._ran = call, self._judge_finished(call, call.execution)

    def on_result(self, call: Call) -> None:
        if call in self._unjudged:  # Its tool has no span.
            del self._unjudged[call]
            judgement = self._keep(self._judge(call, call.step))
            self._use_approval(call)
            self.report_breaches(judgement)
        self._remember(call)

    def on_earlier_result(self, call: Call) -> None:
        self._declare_effect(call)
        if call.execution and self._is_echo(call, call.execution):
            self._admitted.pop(call.execution.span_id, None)
            return
        if call.execution and call.execution.internal:
            self._ran = call, self._judge_finished(call, call.execution)
        if call.execution or hash((call.id, call.signature)) not in self.memory.known:
            self._remember(call)

    def on_step(self, step: Step) -> None:
        ran, self._ran = self._ran, None
        if ran:
            self._end_call(*ran)
        elif step.kind is StepKind.RETRIEVAL:
            call = self._as_call(step)
            self._end_call(call, self._judge_finished(call, step))
        elif step.phase is not None:
            if not self._admitted.pop(step.span_id, None):
                self.report_breaches(self._keep(self._change_phase(step, enforcing=False)))
        elif step.approves is not None:
            with self.memory.lock:
                self._note_approval(step, step.approves)
        elif _can_come_first(step):
            self._remember(self._as_call(step), step.output)
        elif step.kind is StepKind.MODEL:
            self._spending.add_model_call(step)
        with self.memory.lock:
            self.memory.running.pop(step.span_id, None)
            approval = self._approvals_in_use.pop(step.span_id, None)
            if approval and step.interruption == "paused":
                self.memory.approvals.append(approval)
        if self.policy.budgets and step.kind in (StepKind.MODEL, StepKind.AGENT):
            judgement = Judgement(step, None, _THE_RUN)
            self._check_budgets(judgement, starting=False, final=step.is_root)
            self.report_breaches(self._keep(judgement))

    def on_answer(self, answer: Answer) -> None:
        if answer.step.message_index is not None:
            self._spending = Spending()  # Live, each turn of a transcript was a run.
        judgement, now = Judgement(answer.step, None, "The answer"), self._at(answer.step, answer)
        for rule in self.policy.demanding["refuse"]:
            self._apply(rule, judgement, now, partial(_not_declined, answer))
        self.report_breaches(self._keep(judgement))

    def on_close(self, ending: Ending) -> None:
        if self._conversation is not None:
            self.policy.conversations.share(self._conversation, self.memory)
        root, answer = self.history.root, self.history.answer
        if ending is not Ending.FINISHED or root is None or root.interruption or root.error:
            return
        for call in self._unjudged:  # Asked for, and nothing says that it did not run.
            if call.turn == call.thread.turn:
                judgement = self._judge(call, call.step)
                judgement.breaches = [b for b in judgement.breaches if b.rule.demand != "approved"]
                self.report_breaches(self._keep(judgement))
        finishing = [(rule, rule.condition) for rule in self.policy.demanding["before_finish"]]
        judgement, now = Judgement(root, None, _THE_RUN), self._at(root, answer)
        if (machine := self.policy.machine) and not self.memory.phase_is_forgotten:
            finishing.append((machine, machine.phases[now.phase].before_finish))
        for rule, condition in finishing:
            if condition and root.kind is StepKind.AGENT and not (answer and answer.says.waits):
                self._apply(rule, judgement, now, partial(_unfinished, rule, condition, now))
        self.report_breaches(self._keep(judgement))

    def _at(self, step: Step, answer: Answer | None = None) -> Situation:
        text = answer.text if answer else ""
        return Situation(self.policy, self.run, self.memory, step, answer=text)

    def _keep(self, judgement: Judgement) -> Judgement:
        if judgement.kept or judgement.breaches:
            self.judgements.append(judgement)
        return judgement

    def _as_call(self, step: Step) -> Call:
        """With the arguments that the tool is really given, whatever the model wrote."""
        history = self.history
        asked = None
        requests = chain(reversed(self._unjudged), reversed(self._asked_before))
        for waiting in islice(requests, _RECENT_REQUESTS):
            if waiting.name == step.name and (asked is None or waiting.id == step.call_id):
                asked = waiting
        thread = asked.thread if asked else history.unasked
        call = Call(step.name, "", step.input, step, thread, thread.turn, len(history.sources))
        call.spec, call.execution = step.spec or (asked.spec if asked else None), step
        return call

    def _is_echo(self, call: Call, step: Step) -> bool:
        """Whether a step is the inner record of a call that a wrapper around it records too."""
        if not step.internal:
            return False
        running = self.memory.running.get(step.parent_id or "")
        outer = [running] if running else self.history.calls_to.get(call.name, [])[-2:]
        given = arguments_of(call) or {}
        return any(
            other.name == call.name
            and (other is running or other in self._unjudged)
            and all(
                given.get(name, value) == value for name, value in (other.arguments or {}).items()
            )
            for other in outer
        )

    def _judge_finished(self, call: Call, step: Step) -> Judgement:
        if admitted := self._admitted.pop(step.span_id, None):
            return admitted
        if call.asked and step.input not in (None, call.raw_arguments) and not step.partial:
            ran = replace(call, raw_arguments=step.input)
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
        if step.internal and self._is_echo(call, step):
            # The wrapper was judged, but it may have added arguments.
            judgement.is_echo = True
            rules = [r for r in rules if r.enforced and r.demand in ("deny", "require")]
        if rules:
            now = Situation(self.policy, self.run, self.memory, step, call)
            now.is_echo = judgement.is_echo
            for rule in rules:
                assert rule.check
                self._apply(rule, judgement, now, partial(rule.check, rule, now, call))
            if judgement.is_echo:
                judgement.kept.clear()
                judgement.breaches = [b for b in judgement.breaches if not b.unknown]
        if chosen and self.policy.budgets:
            self._check_budgets(judgement, starting=True)
            self._spending.steps += 1
        return judgement

    def _apply(
        self,
        rule: "PolicyRule",
        judgement: Judgement,
        now: Situation,
        check: Callable[[], str | None],
    ) -> None:
        """A rule must hold however the calls in progress end."""
        applies = False
        with self.memory.lock:
            for _ in now.outcomes():
                now.looked_back, unknown = False, None
                try:
                    if rule.is_conditional and not now.is_in_scope(rule):
                        continue
                except Unknown as error:
                    unknown = error.why  # No matter, if the demand is met anyway.
                applies = True
                if breach := _breach_of(rule, now, check, unknown):
                    judgement.breaches.append(breach)
                    return
        if applies:
            judgement.kept.append(rule.name)

    def _check_budgets(self, judgement: Judgement, starting: bool, final: bool = False) -> None:
        """Budgets are checked at every step, so only a first breach and the last word are kept."""
        step, found = judgement.step, Judgement(judgement.step, None, _THE_RUN)
        self._spending.note_start(step)
        now = self._at(step)
        for rule in self.policy.budgets:
            if rule.spec.budget and (rule.name not in self._overspent or rule.enforced):
                excess = partial(self._spending.excess, rule.spec.budget, step, starting)
                self._apply(rule, found, now, excess)
        for breach in found.breaches:
            if breach.rule.name not in self._overspent or (starting and breach.rule.enforced):
                if breach.unknown and not (starting and breach.rule.enforced):
                    self.run.unchecked.setdefault(breach.rule.name, breach.unknown)
                else:
                    self._overspent.add(breach.rule.name)
                    judgement.breaches.append(breach)
        judgement.kept += found.kept if final else ()

    def _end_call(self, call: Call, judgement: Judgement) -> None:
        step = judgement.step
        if judgement.call:
            judgement.call.failed = call.failed or step.error is not None
        if not (call.done or step.error or step.interruption):
            self._remember(call, step.output)
        if (
            judgement.breaches and step.interruption != "paused"
        ):  # It will be made again, or not at all.
            self.report_breaches(judgement)

    def _remember(self, call: Call, output: str | None = None) -> None:
        remembered, memory = self.policy.remembered, self.memory
        span_id = call.execution.span_id if call.execution else ""
        admitted = memory.running.get(span_id)
        name = admitted.name if admitted and admitted.name in remembered else call.name
        asked = self._take_request(call)
        if name not in remembered:
            return
        # This recognises the call when a model's history repeats it.
        key = hash((asked.id, asked.signature)) if asked.asked or asked.context else None
        with memory.lock:  # No other run may see the call as both running and done, or as neither.
            if past := self._without_result.pop(call, None):
                self._add_shown_result(past, call)
                return
            if key is not None:
                memory.add_known(key)
            memory.running.pop(span_id, None)
            if call.failed:
                return
            past = self._as_past(name, call, admitted, call.result if call.done else output)
            past.retold = key if call.context and not call.execution else None
            memory.add(past)
            if call.asked and not call.done:
                self._without_result[call] = past
            if self.policy.machine:
                phase = memory.phase or self.policy.first_phase
                if (following := self.policy.phase_after(phase, name)) != phase:
                    memory.phase = following
        if self._conversation is not None:
            self.policy.conversations.share(self._conversation, memory)

    def _take_request(self, call: Call) -> Call:
        """The call as a model asked for it before the history was given up, or else the call."""
        if call.asked or call.context or not self._asked_before:
            return call
        same_tool = [asked for asked in self._asked_before if asked.name == call.name]
        if not same_tool:
            return call
        asked = max(same_tool, key=lambda c: (c.id == call.id, c.signature == call.signature))
        self._asked_before.remove(asked)
        return asked

    def _as_past(
        self, name: str, call: Call, admitted: PastCall | None, text: str | None
    ) -> PastCall:
        # What the tool was given counts, whatever the model wrote.
        given = admitted.arguments if admitted else None
        past = PastCall(name, arguments_of(call) if given is None else given, text)
        ran = call.execution
        if ran and ran.marks_gaps:
            past.has_gaps = True
        elif ran and ran.partial and call.shown is None:
            past.text = None
        elif text and text.endswith(gaps.CUT) and self.history.sources.missing:
            past.has_gaps = True
        return past

    def _add_shown_result(self, past: PastCall, call: Call) -> None:
        # The model may be shown only a part of a large result, with no mark of that.
        if not (past.has_gaps and gaps.CUT in (past.text or "")):
            self.memory.add_result(past, call.result)

    def _change_phase(self, step: Step, enforcing: bool) -> Judgement:
        judgement, machine, new = Judgement(step, None, _THE_RUN), self.policy.machine, step.phase
        if machine:
            new = spelled(str(new), machine.phases)
            now = self._at(step)
            self._apply(machine, judgement, now, partial(_wrong_turn, machine, now, new))
        stopped = (enforcing and judgement.blocking) or step.error
        if not stopped and (machine is None or new in machine.phases):
            self.memory.phase = new
        return judgement

    def _note_approval(self, step: Step, tool: str) -> None:
        call = self._as_call(replace(step, name=tool))
        approvals = self.memory.approvals
        if step.allowed:
            # What is left of cut arguments would also fit calls that were not approved.
            if not (step.marks_gaps and gaps.has_gap(call.arguments)):
                approvals.append(PastCall(tool, call.arguments, None))
        else:
            withdrawn = call.arguments or {}
            approvals[:] = [
                a
                for a in approvals
                if a.name.lower() != tool.lower() or (a.arguments and not a.matches(withdrawn))
            ]

    def _use_approval(self, call: Call) -> PastCall | None:
        if not self.memory.approvals:
            return None
        with self.memory.lock:
            if approval := approval_for(call, self.memory.approvals):
                self.memory.approvals.remove(approval)
            return approval

    def _declare_effect(self, call: Call) -> None:
        """The built-in rules go by it too."""
        effect = self.policy.effect_of(call.name)
        if effect and call.spec and call.spec.effect != effect:
            call.spec = replace(call.spec, effect=effect)
        elif effect and not call.spec and call.name.lower() in self.policy.tool_names:
            call.spec = ToolSpec(call.name, effect=effect)


def _breach_of(
    rule: "PolicyRule",
    now: Situation,
    check: Callable[[], str | None],
    unknown: UncheckedReason | None,
) -> Breach | None:
    """`unknown` is why we cannot tell whether the rule applies."""
    try:
        problem = check()
    except Unknown as error:
        problem, unknown = "", unknown or error.why
    if problem is None:
        return None
    if unknown:
        problem = f"could not be checked against `{rule.name}`"
    unknown = unknown or (now.unseen if now.looked_back else None)
    return Breach(rule, problem, excerpt(now.answer), unknown)


def _can_come_first(step: Step) -> bool:
    """A check that gave no decision, as by a forgotten `return`, has not allowed anything."""
    return not step.error and (step.kind is StepKind.REASONING or step.allowed is True)


def _not_declined(answer: Answer) -> str | None:
    if not answer.says.is_english:
        raise Unknown(UncheckedReason.LANGUAGE)
    passed_on = any(tool_names.is_handoff(call.name) for call in answer.calls)
    declined = answer.says.admits_trouble or passed_on or not answer.text.strip()
    return None if declined else "does not decline a request that must be refused"


def _unfinished(rule: "PolicyRule", condition: Condition, now: Situation) -> str | None:
    where = f" in the phase `{now.phase}`" if rule.phases else ""
    return None if now.holds(condition) else f"finished{where} before `{rule.name}` allowed it to"


def _wrong_turn(machine: "PolicyRule", now: Situation, new: str) -> str | None:
    if new not in machine.phases:
        return f"entered the phase `{new}`, which the policy does not have"
    if new == now.phase or new in machine.phases[now.phase].next:
        return None
    return f"went from the phase `{now.phase}` to `{new}`, which may not follow it"
