"""The tools that a request to the Responses API offers, some of them in namespaces."""

from collections import defaultdict

from agentotel.integration import Json, ToolSpec, pick, pick_objects, read_tool

_Key = tuple[str | None, str | None]
"""A tool's namespace and name."""


class _SharedNames(list[ToolSpec]):
    """An offer in which several namespaces have a tool of one name."""

    def __init__(self, specs: list[ToolSpec], by_key: dict[_Key, ToolSpec]) -> None:
        super().__init__(specs)
        self.by_key = by_key


def read(tools: list[Json]) -> list[ToolSpec]:
    by_key: dict[_Key, ToolSpec] = {}
    for tool in tools:
        if tool.get("type") == "namespace":
            for spec in map(read_tool, pick_objects(tool, "tools")):
                by_key[pick(str, tool, "name"), spec.name] = spec
        elif tool.get("type") == "computer_use_preview":
            by_key[None, "computer"] = ToolSpec("computer")
        else:
            spec = read_tool(tool)
            by_key[None, spec.name] = spec
    specs = list(by_key.values())
    if len({spec.name for spec in specs}) < len(specs):
        return _SharedNames(specs, by_key)
    return specs


def as_called(offer: list[ToolSpec] | None, output: list[Json]) -> list[ToolSpec] | None:
    """Keeps, of the tools that share a name, the one that the reply calls.

    A tool keeps its plain name, because that is what policies and decorators know it by.
    """
    if not isinstance(offer, _SharedNames):
        return offer
    called: defaultdict[str, set[str | None]] = defaultdict(set)
    for item in output:
        if name := pick(str, item, "name"):
            called[name].add(pick(str, item, "namespace"))
    specs = {spec.name: spec for spec in offer.by_key.values()}
    for name in called.keys() & specs.keys():
        namespace, *others = called[name]
        spec = offer.by_key.get((namespace, name))
        # No one schema holds for calls in several namespaces.
        specs[name] = spec if spec and not others else ToolSpec(name)
    return _SharedNames(list(specs.values()), offer.by_key)
