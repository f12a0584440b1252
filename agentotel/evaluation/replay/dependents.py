"""What a run went on to do with results that have since changed."""

from agentotel.analysis.engine import Analysis
from agentotel.analysis.history.calls import Call
from agentotel.analysis.history.sources import contains, fold
from agentotel.evaluation.replay.result import Dependent, Replayed
from agentotel.model.attribution import Basis
from agentotel.text import numbers

_OF_RESULTS = (Basis.FIELD, Basis.FREE_TEXT)


def trace(analysis: Analysis, steps: dict[Call, Replayed]) -> None:
    changed = {call: step for call, step in steps.items() if step.differences}
    if not changed:
        return
    for call, later in steps.items():
        for given in dict.fromkeys(call.values):
            source = analysis.provenance.trace(given.value, call.known_sources).source
            if source and source.call in changed:
                step = changed[source.call]
                value = str(given.value)
                stale_at = _stale_at(step, value)
                dependent = Dependent(later.step, call.name, given.argument, value, stale_at)
                step.dependents.append(dependent)
    for stated in analysis.attributions.of_answer():
        if stated.basis not in _OF_RESULTS:
            continue
        value = stated.value.strip("$€£¥% ")
        for call, step in changed.items():
            # A result with no span of its own is known only by the model call that carried it.
            is_source = call.execution is None or call.execution.span_id == stated.source_id
            if is_source and _holds(call.result, value):
                step.dependents.append(Dependent(None, None, None, value, _stale_at(step, value)))
                break


def _stale_at(step: Replayed, value: str) -> str | None:
    """A value that has only moved, to another index or key, is still there to be used."""
    if any(_holds(difference.now, value) for difference in step.differences):
        return None
    return next((d.path for d in step.differences if _holds(d.was, value)), None)


def _holds(text: str | None, value: str) -> bool:
    folded = fold(text or "")
    return any(contains(folded, spelling) for spelling in numbers.spellings(fold(value).strip()))
