"""What a policy file says, in a form that is quick to look up. It knows nothing of any run."""

import logging
import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

from agentotel.model.finding import Kind
from agentotel.model.messages import Effect
from agentotel.policies.file import schema
from agentotel.policies.file.conditions import Condition, Evaluator
from agentotel.policies.file.tools import ToolSet, spelled
from agentotel.policies.gaps import Needs
from agentotel.text.suggestions import nearest

_log = logging.getLogger("agentotel")
_REMEDIES = {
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


class Phase(NamedTuple):
    tools: ToolSet | None
    next: list[str]
    starts_after: ToolSet
    before_finish: Condition | None


class PolicyRule:
    """One of a policy's rules."""

    rests_on_absence = True

    def __init__(
        self, spec: schema.Rule, file: schema.PolicyFile, compiled: Mapping[str, Condition]
    ) -> None:
        self.spec = spec
        self.name = spec.name
        self.description = " ".join(spec.description.split())
        (self.check,) = schema.checks_of(spec)
        planning = self.check in ("after", "phases")
        self.kind = Kind.PLANNING_ERROR if planning else Kind.POLICY_VIOLATION
        self.remedy = " ".join(spec.remedy.split()) or _REMEDIES[self.check]
        self.enforced = spec.enforce != "off"
        self.is_conditional = any((spec.agent, spec.phase, spec.topic, spec.effect, spec.when))
        self.when = compiled.get(spec.when or "")
        self.condition = compiled.get(spec.require or spec.before_finish or "")
        self.tools = ToolSet(spec.tools, file.families)
        self.exempt = ToolSet(spec.except_tools, file.families)
        self.allowed = ToolSet(spec.allow_only, file.families)
        self.prerequisites = [(ToolSet(p.tool, file.families), p) for p in spec.after]
        self.phases: dict[str, Phase] = {}
        order = list(spec.phases)
        for number, (name, phase) in enumerate(spec.phases.items(), 1):
            tools = None if phase.tools is None else ToolSet(phase.tools, file.families)
            following = order[number : number + 1]
            if phase.next is not None:
                following = [spelled(each, order) for each in phase.next]
            starts_after = ToolSet(phase.starts_after, file.families)
            before_finish = compiled.get(phase.before_finish or "")
            self.phases[name] = Phase(tools, following, starts_after, before_finish)


class CompiledPolicy:
    """A policy's rules, and which of them concern each tool."""

    def __init__(self, file: schema.PolicyFile, compiled: Mapping[str, Condition]) -> None:
        self.file = file
        self.name = file.name
        said = file.model_dump_json(exclude_defaults=True).encode()
        self.version = file.revision or blake2b(said, digest_size=6).hexdigest()
        self.rules = [PolicyRule(spec, file, compiled) for spec in file.rules]
        self.rule_names = frozenset(rule.name for rule in self.rules)
        self.by_check = {c: [r for r in self.rules if r.check == c] for c in schema.CHECKS}
        self.phase_rule = next(iter(self.by_check["phases"]), None)
        self.first_phase = next(iter(self.phase_rule.phases)) if self.phase_rule else ""
        self.definitions = {name: compiled[text] for name, text in file.let.items()}
        self.evaluator = Evaluator({name for c in compiled.values() for name in c.functions})
        self._topics = {name: _phrases(words) for name, words in file.topics.items()}
        self._writes = ToolSet(file.effects.write, file.families)
        self._reads = ToolSet(file.effects.read, file.families)
        sets = self._writes, self._reads, *(rule.tools for rule in self.rules)
        self.tool_names = {name for tools in sets for name in tools.names}
        asked = [tool for condition in compiled.values() for tool in condition.tools]
        if not all(condition.names_its_tools for condition in compiled.values()):
            asked.append("*")
        for spec in file.rules:
            if spec.at_most is not None:
                asked += spec.tools
            asked += [tool for needed in spec.after for tool in needed.tool]
            asked += [tool for phase in spec.phases.values() for tool in phase.starts_after]
        self.remembered = ToolSet(asked, file.families)
        """The tools whose calls a rule may ask about later."""
        self._named = frozenset({*self.tool_names, *self.remembered.names})
        self._unconfirmed = set(self._named)
        self.budgets = self.by_check["budget"]
        self.is_enforced = any(rule.enforced for rule in self.rules)
        self.needs_of = lru_cache(None)(lambda condition: Needs(condition, file.let))
        self.rules_for = lru_cache(4096)(self._rules_for)
        self.ignores = lru_cache(4096)(self._ignores)
        self.effect_of = lru_cache(4096)(self._effect_of)
        self.tool_set = lru_cache(256)(lambda entry: ToolSet([entry], file.families))

    def _rules_for(self, tool: str, chosen: bool) -> list[PolicyRule]:
        """A call that the agent has not `chosen`, as by a tool's code, needs a rule to name it."""
        return [
            rule
            for rule in self.rules
            if rule.check not in schema.CHECKS_OF_RUNS and tool not in rule.exempt
            if tool in rule.tools or (chosen and not rule.tools)
        ]

    def _ignores(self, tool: str) -> bool:
        return not (self.budgets or self.rules_for(tool, True) or tool in self.remembered)

    def _effect_of(self, tool: str) -> Effect | None:
        """A name beats a pattern, and between two patterns the write wins."""
        if tool in self._writes and tool.lower() not in self._reads.names:
            return "write"
        return "read" if tool in self._reads else None

    def warn_of_typos(self, offered: Collection[str]) -> None:
        """A misspelt tool loads without a mistake, and its rules then never apply."""
        self._unconfirmed.difference_update(map(str.lower, offered))
        for name in self._unconfirmed.copy():
            unnamed = (tool for tool in offered if tool.lower() not in self._named)
            if near := nearest(name, unnamed, cutoff=85):
                self._unconfirmed.discard(name)
                _log.warning("the policy names `%s`, but the model is offered `%s`", name, near)

    def phase_after(self, phase: str, tool: str) -> str:
        """The phase that a successful call of the tool leads to."""
        phases = self.phase_rule.phases if self.phase_rule else {}
        following = phases[phase].next if phases else []
        return next((name for name in following if tool in phases[name].starts_after), phase)

    def topics_of(self, request: str) -> set[str]:
        return {name for name, phrases in self._topics.items() if phrases.search(request)}


def _phrases(words: Iterable[str]) -> re.Pattern[str]:
    patterns = (r"\s+".join(map(re.escape, w.split())).replace(r"\*", r"\w{0,40}") for w in words)
    # Only Latin letters and digits continue a word, since other scripts may have no spaces.
    return re.compile(rf"(?<![a-z0-9])(?:{'|'.join(patterns)})(?![a-z0-9])", re.IGNORECASE)
