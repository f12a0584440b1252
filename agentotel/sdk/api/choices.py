"""Records the choices that an application makes for its agent: an entity, a set of tools."""

from collections.abc import Iterable, Mapping

from agentotel.model import jsontext
from agentotel.model.faults import guard
from agentotel.model.step import Step, StepKind
from agentotel.sdk.tracing.starting import is_on, start


def entity_mapping(
    mention: str,
    chosen: str | int,
    candidates: Iterable[str | int] | Mapping[str, float] = (),
    *,
    source: str | None = None,
    reason: str | None = None,
) -> None:
    """Records which id a mention, such as "Sam", was taken to mean.

    `candidates` are the ids that it could mean, with scores if there are any, and `source` is the
    look-up that gave them. Give a `reason` when something settled a tie. All of this is content.
    """
    if not is_on():
        return
    with guard:
        step = Step(StepKind.REASONING, "entity_mapping", mention=str(mention), chosen=str(chosen))
        scores = candidates if isinstance(candidates, Mapping) else {}
        listed = {str(id): float(scores[id]) if id in scores else None for id in candidates}  # type: ignore[index]
        step.candidates, step.candidate_source = jsontext.dump(listed), source and str(source)
        step.decision = reason and str(reason)
        _record(step)


def tool_shortlist(offered: Iterable[str], catalogue: Iterable[str]) -> None:
    """Records the names of the tools that the model is offered, out of all that there are."""
    if not is_on():
        return
    with guard:
        step = Step(StepKind.REASONING, "tool_shortlist")
        step.shortlist, step.catalogue = list(map(str, offered)), list(map(str, catalogue))
        _record(step)


def _record(step: Step) -> None:
    if live := start(step):
        live.end()
