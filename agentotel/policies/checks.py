"""The checks that a rule can make. Each returns the problem that it finds, or `None`."""

from collections.abc import Callable
from itertools import islice, product
from typing import Any, TypeVar

from agentotel.analysis.history import unseen
from agentotel.analysis.history.calls import Answer, Call, Value, excerpt
from agentotel.analysis.history.sources import fold
from agentotel.model.attribution import Basis
from agentotel.model.run import UncheckedReason
from agentotel.policies.compiled import PolicyRule
from agentotel.policies.context import RuleContext
from agentotel.policies.decisions import Breach, Judgement
from agentotel.policies.file.conditions import Condition, Unknown
from agentotel.policies.file.schema import Prerequisite, Sources, as_list
from agentotel.policies.file.tools import ToolSet, spelled
from agentotel.policies.memory import identity
from agentotel.text import english, tool_names
from agentotel.text.consent import reading
from agentotel.text.consent.proposals import Proposal

T = TypeVar("T")
Check = Callable[[PolicyRule, RuleContext, T], str | None]

_MAX_VALUES = 199
_MAX_THREADS = 64
_UNCONFIRMED = "was called without the user's confirmation"


def apply(
    check: Check[T], rule: PolicyRule, context: RuleContext, subject: T, judgement: Judgement
) -> None:
    """Adds a check's outcome to a judgement. It must hold however the calls in progress end."""
    applies = False
    with context.memory.lock:
        for _ in context.outcomes():
            context.looked_back = False
            unknown = None
            try:
                if rule.is_conditional and not context.is_in_scope(rule):
                    continue
            except Unknown as error:
                unknown = error.why  # This does not matter if the check passes anyway.
            applies = True
            try:
                problem = check(rule, context, subject)
                if problem is None:
                    continue
            except Unknown as error:
                unknown = unknown or error.why
            if unknown:
                problem = f"could not be checked against `{rule.name}`"
            elif context.looked_back:
                unknown = context.unseen
            assert problem
            evidence = excerpt(context.answer or "")
            judgement.breaches.append(Breach(rule, problem, evidence, unknown))
            return
    if applies:
        judgement.passed.append(rule.name)


def _allow_only(rule: PolicyRule, context: RuleContext, call: Call) -> str | None:
    return None if call.name in rule.allowed else f"is not allowed here, only {rule.allowed}"


def _require(rule: PolicyRule, context: RuleContext, call: Call) -> str | None:
    assert rule.condition
    return None if context.holds(rule.condition) else "does not meet the rule's condition"


def _after(rule: PolicyRule, context: RuleContext, call: Call) -> str | None:
    context.looked_back = True
    for tools, needed in rule.prerequisites:
        if not _is_met(tools, needed, context):
            bound = [f" for the same `{name}`" for name in needed.same]
            bound += [f" with this `{name}` in its result" for name in needed.gives]
            return f"was called before {tools} had succeeded{' and'.join(bound)}"
    return None


def _is_met(tools: ToolSet, needed: Prerequisite, context: RuleContext) -> bool:
    """Whether the needed call came first. Each item of a list may have had a call of its own."""
    if not needed.gives:  # Nearly always this settles it, and quickly.
        wanted = {theirs: context.argument(ours) for ours, theirs in needed.same.items()}
        if context.memory.find(tools, wanted):
            return True
    names = [*needed.same, *needed.gives]
    choices = [as_list(context.argument(name)) for name in names]
    combinations = list(islice(product(*choices), _MAX_VALUES + 1))
    if len(combinations) > _MAX_VALUES:
        raise Unknown(UncheckedReason.LIMIT)
    for values in combinations:
        wanted = dict(zip(needed.same.values(), values, strict=False))
        given = [fold(identity(value)) for value in values[len(needed.same) :]]
        earlier = context.memory.find(tools, wanted)
        if not any(past.gives(given) for past in reversed(earlier)):
            if any(past.text is None for past in earlier):
                raise Unknown(UncheckedReason.NO_CONTENT)
            if any(past.has_gaps for past in earlier):
                raise Unknown(UncheckedReason.PARTIAL)
            if unsure := context.memory.why_unsure(tools, wanted):
                raise Unknown(unsure)
            return False
    return True


def _confirmed(rule: PolicyRule, context: RuleContext, call: Call) -> str | None:
    # An opening message answers nothing, however it is worded, and nor does a sub-agent's brief.
    threads = context.run.history.threads
    candidates = (call.thread, *threads[:-_MAX_THREADS:-1])
    asking = next((thread for thread in candidates if thread.question is not None), None)
    if asking is None and threads and not context.unseen:
        return _UNCONFIRMED
    if asking is None:
        context.require_dialogue()
    reply = "\n".join(asking.replies) if asking else context.said[-1]
    question = asking.question if asking else None
    proposal = Proposal(question, call.name, [value.value for value in call.values])
    if reading.consents(reply, proposal):
        return None
    if not english.is_english(reply):
        raise Unknown(UncheckedReason.LANGUAGE)
    if reading.may_consent(reply, proposal):
        # Doubt stops a call, but is no ground for a finding.
        raise Unknown(UncheckedReason.CONDITION)
    return _UNCONFIRMED


def _approved(rule: PolicyRule, context: RuleContext, call: Call) -> str | None:
    if context.memory.approval_for(call):
        return None
    if context.step.message_index is not None:
        raise Unknown(UncheckedReason.CONDITION)  # A transcript cannot hold an approval.
    context.looked_back = True
    return "was called without a person's approval"


def _sources(rule: PolicyRule, context: RuleContext, call: Call) -> str | None:
    declared = rule.spec.sources
    context.require_whole_values(declared)
    if context.arguments and len(call.values) > _MAX_VALUES:
        raise Unknown(UncheckedReason.LIMIT)
    for value in call.values:
        names = (spelled(name, declared) for name in (value.argument, value.key, "*"))
        name = next((name for name in names if name in declared), None)
        basis = name and _forbidden_basis(declared[name], value, context, call)
        if basis:
            label = call.argument_label(value.argument) if name == "*" else f"`{name}`"
            return f"took {label} from a source that is not allowed ({basis})"
    return None


def _forbidden_basis(
    allowed: Sources, value: Value, context: RuleContext, call: Call
) -> Basis | None:
    if value.value == "":
        return None
    provenance = context.run.provenance
    basis = provenance.trace(value.value, call.known_sources, value.key).basis
    permitted = basis not in allowed.never and (not allowed.only or basis in allowed.only)
    if not permitted and Basis.FIELD in allowed.only:  # The user may have said it as well.
        permitted = (
            provenance.field_of(value.value, call.known_sources, value.key).basis is Basis.FIELD
        )
    # What we did not see may be a firmer source, or the forbidden one.
    unsure = unseen.why_unsure(context.run.history, call)
    if unsure and (not permitted or basis is Basis.NOWHERE):
        raise Unknown(unsure)
    return None if permitted else basis


def _at_most(rule: PolicyRule, context: RuleContext, call: Call) -> str | None:
    limit = rule.spec.at_most or 0
    wanted: dict[str, Any] = {name: context.argument(name) for name in rule.spec.per}
    done = context.memory.find(rule.tools, wanted)
    if len(done) + len(context.in_progress(rule.tools, wanted)) < limit:
        if unsure := context.memory.why_unsure(rule.tools, wanted):
            raise Unknown(unsure)
        return None
    each = "".join(f" for this `{name}`" for name in rule.spec.per)
    return f"was called more often than the {limit} allowed{each}"


def _phases(rule: PolicyRule, context: RuleContext, call: Call) -> str | None:
    allowed = rule.phases[context.phase].tools
    if allowed is None or call.name in allowed:
        return None
    return f"is not allowed in the phase `{context.phase}`, only {allowed}"


def refusal(rule: PolicyRule, context: RuleContext, answer: Answer | None) -> str | None:
    if answer is None:
        raise Unknown(UncheckedReason.NO_ANSWER)
    if not answer.says.is_readable:
        raise Unknown(UncheckedReason.LANGUAGE)
    passed_on = any(tool_names.is_handoff(call.name) for call in answer.calls)
    declined = answer.says.admits_trouble or passed_on or not answer.text.strip()
    return None if declined else "does not decline a request that must be refused"


def before_finish(rule: PolicyRule, context: RuleContext, condition: Condition) -> str | None:
    where = f" in the phase `{context.phase}`" if rule.phases else ""
    if context.holds(condition):
        return None
    return f"finished{where} before `{rule.name}` allowed it to"


def phase_change(phase_rule: PolicyRule, context: RuleContext, new: str) -> str | None:
    if new not in phase_rule.phases:
        return f"entered the phase `{new}`, which the policy does not have"
    if new == context.phase or new in phase_rule.phases[context.phase].next:
        return None
    return f"went from the phase `{context.phase}` to `{new}`, which may not follow it"


OF_CALLS: dict[str, Check[Call]] = {
    "deny": lambda *_: "is not allowed here",
    "refuse": lambda *_: "was called for a request that must be refused",
    "allow_only": _allow_only,
    "require": _require,
    "after": _after,
    "confirmed": _confirmed,
    "approved": _approved,
    "sources": _sources,
    "at_most": _at_most,
    "phases": _phases,
}
