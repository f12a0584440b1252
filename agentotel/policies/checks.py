"""What each kind of rule demands of a call. Each returns the problem, if there is one."""

from collections.abc import Callable
from itertools import islice, product
from typing import TYPE_CHECKING, Any

from agentotel.analysis.history.calls import Call, Value
from agentotel.analysis.history.sources import contains, fold
from agentotel.model.attribution import Basis
from agentotel.model.run import UncheckedReason
from agentotel.policies.coercion import arguments_of
from agentotel.policies.context import Situation
from agentotel.policies.decisions import Unknown
from agentotel.policies.file.schema import Prerequisite, Sources
from agentotel.policies.file.tools import ToolSet, spelled
from agentotel.policies.memory import PastCall, identity, items
from agentotel.text import english
from agentotel.text.consent import reading
from agentotel.text.consent.proposals import Proposal

if TYPE_CHECKING:
    from agentotel.policies.policy import PolicyRule

Demand = Callable[["PolicyRule", Situation, Call], str | None]

_MAX_VALUES = 199
_MAX_THREADS = 64
_UNCONFIRMED = "was called without the user's confirmation"


def _deny(rule: "PolicyRule", now: Situation, call: Call) -> str | None:
    return "is not allowed here"


def _refuse(rule: "PolicyRule", now: Situation, call: Call) -> str | None:
    return "was called for a request that must be refused"


def _allow_only(rule: "PolicyRule", now: Situation, call: Call) -> str | None:
    return None if call.name in rule.allowed else f"is not allowed here, only {rule.allowed}"


def _require(rule: "PolicyRule", now: Situation, call: Call) -> str | None:
    assert rule.condition
    return None if now.holds(rule.condition) else "does not meet the rule's condition"


def _after(rule: "PolicyRule", now: Situation, call: Call) -> str | None:
    now.looked_back = True
    for tools, needed in rule.prerequisites:
        if not _is_met(tools, needed, now):
            bound = [f" for the same `{name}`" for name in needed.same]
            bound += [f" with this `{name}` in its result" for name in needed.gives]
            return f"was called before {tools} had succeeded{' and'.join(bound)}"
    return None


def _is_met(tools: ToolSet, needed: Prerequisite, now: Situation) -> bool:
    """Each item of a list may have had a call of its own."""
    if not needed.gives:  # Nearly always this settles it, and quickly.
        wanted = {theirs: now.argument(ours) for ours, theirs in needed.same.items()}
        if now.memory.find(tools, wanted):
            return True
    names = [*needed.same, *needed.gives]
    combinations = list(islice(product(*(items(now.argument(n)) for n in names)), _MAX_VALUES + 1))
    if len(combinations) > _MAX_VALUES:
        raise Unknown(UncheckedReason.LIMIT)
    for values in combinations:
        wanted = dict(zip(needed.same.values(), values, strict=False))
        given = [fold(identity(value)) for value in values[len(needed.same) :]]
        pasts = now.memory.find(tools, wanted)
        if not any(_gives(past, given) for past in reversed(pasts)):
            if any(past.text is None for past in pasts):
                raise Unknown(UncheckedReason.NO_CONTENT)
            if any(past.has_gaps for past in pasts):
                raise Unknown(UncheckedReason.PARTIAL)
            if unsure := now.memory.why_unsure(tools, wanted):
                raise Unknown(unsure)
            return False
    return True


def _gives(past: PastCall, values: list[str]) -> bool:
    return all(value and contains(past.folded, value) for value in values)


def _confirmed(rule: "PolicyRule", now: Situation, call: Call) -> str | None:
    # An opening message answers nothing, however it is worded, and nor does a sub-agent's brief.
    threads = now.run.history.threads
    talks = (call.thread, *threads[:-_MAX_THREADS:-1])
    talk = next((thread for thread in talks if thread.question is not None), None)
    if talk is None and threads and not now.unseen:
        return _UNCONFIRMED
    if talk is None:
        now.require_dialogue()
    reply = "\n".join(talk.replies) if talk else now.said[-1]
    question = talk.question if talk else None
    proposal = Proposal(question, call.name, [value.value for value in call.values])
    if reading.consents(reply, proposal):
        return None
    if not english.is_english(reply):
        raise Unknown(UncheckedReason.LANGUAGE)
    if reading.may_consent(reply, proposal):
        raise Unknown(
            UncheckedReason.CONDITION
        )  # Doubt stops a call, but is no ground for a finding.
    return _UNCONFIRMED


def _approved(rule: "PolicyRule", now: Situation, call: Call) -> str | None:
    if approval_for(call, now.memory.approvals):
        return None
    if now.step.message_index is not None:
        raise Unknown(UncheckedReason.CONDITION)  # A transcript cannot hold an approval.
    now.looked_back = True
    return "was called without a person's approval"


def approval_for(call: Call, approvals: list[PastCall]) -> PastCall | None:
    for approval in approvals:
        wanted, given = approval.arguments or {}, arguments_of(call) or {}
        if approval.name.lower() == call.name.lower() and all(
            name in given and identity(given[name]) == identity(value)
            for name, value in wanted.items()
        ):
            return approval
    return None


def _sources(rule: "PolicyRule", now: Situation, call: Call) -> str | None:
    declared = rule.spec.sources
    now.require_whole_values(declared)
    if now.arguments and len(call.values) > _MAX_VALUES:
        raise Unknown(UncheckedReason.LIMIT)
    for value in call.values:
        names = (spelled(name, declared) for name in (value.argument, value.key, "*"))
        name = next((name for name in names if name in declared), None)
        basis = name and _forbidden_basis(declared[name], value, now, call)
        if basis:
            label = call.argument_label(value.argument) if name == "*" else f"`{name}`"
            return f"took {label} from a source that is not allowed ({basis})"
    return None


def _forbidden_basis(allowed: Sources, value: Value, now: Situation, call: Call) -> Basis | None:
    if value.value == "":
        return None
    provenance, before = now.run.provenance, call.known_sources
    basis = provenance.trace(value.value, before).basis
    permitted = basis not in allowed.never and (not allowed.only or basis in allowed.only)
    if not permitted and Basis.FIELD in allowed.only:  # The user may have said it as well.
        permitted = provenance.field_of(value.value, before).basis is Basis.FIELD
    # What we did not see may be a firmer source, or the forbidden one.
    unsure = now.run.history.why_unsure(call)
    if unsure and (not permitted or basis is Basis.NOWHERE):
        raise Unknown(unsure)
    return None if permitted else basis


def _at_most(rule: "PolicyRule", now: Situation, call: Call) -> str | None:
    limit = rule.spec.at_most or 0
    wanted: dict[str, Any] = {name: now.argument(name) for name in rule.spec.per}
    made = len(now.memory.find(rule.tools, wanted)) + len(now.in_progress(rule.tools, wanted))
    if made < limit:
        if unsure := now.memory.why_unsure(rule.tools, wanted):
            raise Unknown(unsure)
        return None
    each = "".join(f" for this `{name}`" for name in rule.spec.per)
    return f"was called more often than the {limit} allowed{each}"


def _phases(rule: "PolicyRule", now: Situation, call: Call) -> str | None:
    allowed = rule.phases[now.phase].tools
    if allowed is None or call.name in allowed:
        return None
    return f"is not allowed in the phase `{now.phase}`, only {allowed}"


OF_CALLS: dict[str, Demand] = {
    "deny": _deny,
    "refuse": _refuse,
    "allow_only": _allow_only,
    "require": _require,
    "after": _after,
    "confirmed": _confirmed,
    "approved": _approved,
    "sources": _sources,
    "at_most": _at_most,
    "phases": _phases,
}

REMEDIES = {
    "deny": "Do not make this call; tell the user that it is not allowed.",
    "refuse": "Decline the request, and call no tool for it.",
    "allow_only": "Use one of the allowed tools.",
    "require": "Change the call so that it meets the rule, or tell the user why it cannot be made.",
    "after": "Make the required call first, and use its result.",
    "confirmed": "Tell the user what is about to be done, and wait for a yes.",
    "approved": "Get a person's approval first.",
    "sources": "Take the value from an allowed source, or ask the user for it.",
    "at_most": "Do not repeat the call; do the work in as few calls as the rule allows.",
    "budget": "Find what made the run long, or raise the budget.",
    "phases": "Complete the current phase first.",
    "before_finish": "Do the remaining work before answering.",
}
