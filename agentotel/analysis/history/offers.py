"""The tools that a model is offered, which are mostly the same in one run after another."""

from collections.abc import Iterable

from agentotel.model import jsontext
from agentotel.model.cache import Memo
from agentotel.model.messages import ToolSpec

_offers: "Memo[tuple[int, ...], Offer]" = Memo()


class Offer:
    """The tools of one model call. Runs share it, so do not change it."""

    def __init__(self, tools: Iterable[ToolSpec]) -> None:
        self.tools = tuple(tools)
        self.names = frozenset([spec.name for spec in self.tools])
        self.by_name = _by_plain_name(self.tools)
        self.namespaced = {f"{s.namespace}.{s.name}": s for s in self.tools if s.namespace}
        self.text = describe(self.tools)


def offer_of(tools: list[ToolSpec]) -> Offer:
    """Return the offer of these very objects. It keeps them alive, so no id is used again."""
    key = tuple(map(id, tools))
    offer = _offers.get(key)
    if offer is None:
        offer = Offer(tools)
        _offers.keep(key, offer, 8 * len(offer.text))
    return offer


def describe(tools: Iterable[ToolSpec]) -> str:
    """Return what a model can read of these tools."""
    return jsontext.dump([(spec.name, spec.description, spec.parameters) for spec in tools])


def _by_plain_name(tools: tuple[ToolSpec, ...]) -> dict[str, ToolSpec]:
    """A name that only namespaces have, and several of them, stands for no one schema."""
    named = {spec.name: spec for spec in tools if not spec.namespace}
    grouped: dict[str, ToolSpec] = {}
    for spec in tools:
        if spec.namespace:
            grouped[spec.name] = ToolSpec(spec.name) if spec.name in grouped else spec
    return grouped | named
