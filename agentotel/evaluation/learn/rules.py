"""Finds the rules that good runs keep."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from math import ceil, floor, log10
from typing import Any, NamedTuple

from agentotel.evaluation.learn.facts import Facts, Lookup, Use
from agentotel.policies.file.schema import as_list
from agentotel.text import tool_names

# Two calls rarely share an id by chance. Other regularities need this many times the runs.
_BY_CHANCE = 3
# The shares of the runs that it applies to that may break a habit.
_EXCEPTIONS = 0.05
_UNCONFIRMED = 0.2
# A tool with few calls may pass this looser test, as long as the pool passes the other.
_OF_ONE_TOOL = 0.25
_MAX_SUPPLIERS = 4
_HEADROOM = {"steps": 2, "tokens": 2, "cost": 2, "seconds": 4}
_LEAST = {"steps": 10, "seconds": 60}


class Support(NamedTuple):
    kept: int
    runs: int

    def suffices(self, least: int, exceptions: float = _EXCEPTIONS) -> bool:
        return self.kept >= least and self.runs - self.kept <= exceptions * self.runs


class Learned(NamedTuple):
    rule: dict[str, Any]
    support: str


def find_rules(facts: Facts, least: int) -> list[Learned]:
    """Returns the rules that hold in at least `least` runs."""
    miner = _Miner(facts, least)
    found = [*miner.lookups(), *miner.suppliers(), *miner.setups()]
    found += [*miner.confirmations(), *miner.sources(), *miner.budget()]
    # Nothing was learned about a tool that may or may not write.
    unsure = [n for n, tool in facts.tools.items() if not (tool.effect or tool_names.is_handoff(n))]
    seen: Counter[str] = Counter()
    for rule, _ in found:
        if unsure and "effect" in rule:
            rule["except_tools"] = sorted([*rule.get("except_tools", ()), *unsure])
        name = re.sub(r"[^a-z0-9]+", "-", rule["name"].lower())[:70].strip("-")
        seen[name] += 1
        rule["name"] = f"{name}.{seen[name]}" if seen[name] > 1 else name
    return found


def _support(outcomes: Iterable[tuple[int, bool]]) -> Support:
    """Takes the run and the outcome of each call. A run keeps a rule if all its calls do."""
    listed = list(outcomes)
    runs = len({run for run, _ in listed})
    return Support(runs - len({run for run, held in listed if not held}), runs)


class _Miner:
    def __init__(self, facts: Facts, least: int) -> None:
        self._facts = facts
        self._least = least
        self._tools = dict(sorted(facts.tools.items()))
        self._writes = [name for name, tool in self._tools.items() if tool.effect == "write"]
        self._uses: defaultdict[str, dict[str, list[Use]]] = defaultdict(dict)
        """By argument, then by tool."""
        for name, tool in self._tools.items():
            for argument, uses in sorted(tool.uses.items()):
                self._uses[argument][name] = uses
        self._bound: set[tuple[str, str]] = set()
        self._required: set[tuple[str, str]] = set()

    def lookups(self) -> Iterator[Learned]:
        """A tool that may write comes after a read about the same thing."""
        for argument, by_tool in self._uses.items():
            acting = {t: uses for t, uses in by_tool.items() if self._tools[t].effect != "read"}
            counts = Counter(
                lookup
                for uses in acting.values()
                for use in uses
                for lookup in sorted(use.looked_up)
                if lookup.tool not in self._writes
            )
            for lookup, _ in counts.most_common(3):
                yield from self._lookup(argument, lookup, acting)

    def _lookup(
        self, argument: str, lookup: Lookup, acting: dict[str, list[Use]]
    ) -> Iterator[Learned]:
        def holds(use: Use) -> bool:
            return lookup in use.looked_up

        tools, support = self._keeping(argument, acting, holds)
        is_id = any(use.is_id for tool in tools for use in acting[tool])
        least = self._least if is_id else self._least * _BY_CHANCE
        if support.suffices(least) and (is_id or lookup.argument == argument):
            same = argument if lookup.argument == argument else {argument: lookup.argument}
            needed = {"tool": lookup.tool, "same": same}
            yield self._prerequisite(argument, tools, needed, support, firm=is_id)

    def suppliers(self) -> Iterator[Learned]:
        """An id or a handle that only a tool can know comes from that tool."""
        for argument, by_tool in self._uses.items():
            uses = [use for uses in by_tool.values() for use in uses]
            if not all(use.is_id for use in uses) or sum(u.from_user for u in uses) * 2 > len(uses):
                continue
            suppliers = sorted({tool for use in uses for found in use.suppliers for tool in found})

            def holds(use: Use, suppliers: list[str] = suppliers) -> bool:
                return not any(found.isdisjoint(suppliers) for found in use.suppliers)

            is_handle = any(use.is_handle for use in uses)
            open_to = {t: u for t, u in by_tool.items() if is_handle or t in self._writes}
            tools, support = self._keeping(argument, open_to, holds)
            least = self._least * (1 if is_handle else _BY_CHANCE)
            if 0 < len(suppliers) <= _MAX_SUPPLIERS and support.suffices(least):
                # Trials of one task take one route, and another task may take another.
                tasks = {self._facts.tasks[use.run] for tool in tools for use in open_to[tool]}
                firm = is_handle or len(tasks) >= least
                needed = {"tool": _one_or_all(suppliers), "gives": argument}
                yield self._prerequisite(argument, tools, needed, support, firm)

    def _keeping(
        self, argument: str, by_tool: dict[str, list[Use]], holds: Callable[[Use], bool]
    ) -> tuple[list[str], Support]:
        """Tools pool their evidence, so that a rare one is covered by what the others show."""
        tools = [
            tool
            for tool, uses in by_tool.items()
            if (tool, argument) not in self._bound
            and _support((use.run, holds(use)) for use in uses).suffices(1, _OF_ONE_TOOL)
        ]
        return tools, _support((use.run, holds(use)) for tool in tools for use in by_tool[tool])

    def _prerequisite(
        self, argument: str, tools: list[str], needed: dict[str, Any], support: Support, firm: bool
    ) -> Learned:
        name = f"obtain {argument}" if "gives" in needed else f"look up {argument}"
        self._bound.update((tool, argument) for tool in tools)
        self._required.update(product(tools, as_list(needed["tool"])))
        writing = [tool for tool in self._uses[argument] if tool in self._writes]
        # What every write with this argument does, a write that we have not seen should too.
        scope = {"effect": "write"} if tools == writing and firm else {"tools": _one_or_all(tools)}
        rule = {"name": name, **scope, "when": f"has(args.{argument})", "after": needed}
        return _learned(rule, support, firm)

    def setups(self) -> Iterator[Learned]:
        """A call that comes before all others, such as signing in, or one of two such."""
        openings = [
            (run, before, name)
            for name, tool in self._tools.items()
            for run, before in tool.preceded_by
        ]
        starts = Counter(name for _, before, name in openings if not before)
        first = sorted(name for name, _ in starts.most_common(2))
        for tools in ([name for name, _ in starts.most_common(1)], first):
            later = [(run, before, name) for run, before, name in openings if name in self._writes]
            later = [opening for opening in later if opening[2] not in tools]
            support = _support((run, not before.isdisjoint(tools)) for run, before, _ in later)
            implied = all(any((n, t) in self._required for t in tools) for _, _, n in later)
            opens = Support(sum(starts[name] for name in tools), starts.total())
            least = self._least * _BY_CHANCE
            if support.suffices(least) and opens.suffices(least) and not implied:
                rule: dict[str, Any] = {"name": "set up first", "effect": "write"}
                if own := [tool for tool in tools if tool in self._writes]:
                    rule["except_tools"] = own
                yield _learned(rule | {"after": {"tool": _one_or_all(tools)}}, support)
                return

    def confirmations(self) -> Iterator[Learned]:
        def outcomes(name: str) -> list[tuple[int, bool]]:
            tool = self._tools[name]
            return [(run, run not in tool.unconfirmed) for run in tool.runs]

        tools = [
            name for name in self._writes if _support(outcomes(name)).suffices(1, _OF_ONE_TOOL)
        ]
        support = _support(outcome for name in tools for outcome in outcomes(name))
        if support.suffices(self._least, _UNCONFIRMED):
            scope = {"effect": "write"} if tools == self._writes else {"tools": _one_or_all(tools)}
            rule = {"name": "confirm first", **scope, "confirmed": True}
            yield _learned(rule, support, firm=False)

    def sources(self) -> Iterator[Learned]:
        facts = self._facts
        names = [
            name
            for name, runs in sorted(facts.targets.items())
            if len(runs) >= self._least and name not in facts.from_prose
        ]
        if names:
            runs = len(set().union(*(facts.targets[name] for name in names)))
            never = {name: {"never": ["result_text", "document"]} for name in names}
            rule = {"name": "not from free text", "effect": "write", "sources": never}
            yield _learned(rule, Support(runs, runs), firm=runs >= self._least * _BY_CHANCE)

    def budget(self) -> Iterator[Learned]:
        most = self._facts.most
        limits = {n: _round_up(max(most[n] * _HEADROOM[n], _LEAST.get(n, 0))) for n in most}
        if self._facts.runs >= self._least:
            rule = {"name": "budget", "budget": limits, "severity": "warning"}
            spent = ", ".join(f"{name} {amount:.6g}" for name, amount in most.items())
            yield Learned(rule, f"The most in one turn of {self._facts.runs} runs: {spent}.")


def _learned(rule: dict[str, Any], support: Support, firm: bool = True) -> Learned:
    if not firm:
        rule["severity"] = "warning"
    return Learned(rule, f"Held in {support.kept} of the {support.runs} runs that it applies to.")


def _one_or_all(names: list[str]) -> str | list[str]:
    return names[0] if len(names) == 1 else names


def _round_up(amount: float) -> float:
    """Rounds an amount up to two significant digits."""
    digits = 1 - floor(log10(amount))
    rounded = round(ceil(round(amount * 10**digits, 6)) / 10**digits, max(digits, 0))
    return int(rounded) if rounded >= 10 else float(rounded)
