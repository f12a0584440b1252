"""A policy that is ready to apply."""

import logging
import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

from rapidfuzz import fuzz, process

from agentotel.analysis.engine import Analysis
from agentotel.analysis.recorded import read_again
from agentotel.analysis.rule import RunContext
from agentotel.model.errors import PolicyViolation, RunHalted
from agentotel.model.finding import Kind, Severity
from agentotel.model.messages import Effect
from agentotel.model.run import UncheckedReason
from agentotel.model.step import Step, StepKind
from agentotel.policies import checks
from agentotel.policies.conversations import Conversations
from agentotel.policies.decisions import Breach, Judgement
from agentotel.policies.file import schema
from agentotel.policies.file.conditions import Condition, Evaluator
from agentotel.policies.file.tools import ToolSet, spelled
from agentotel.policies.gaps import Needs
from agentotel.policies.watcher import Watcher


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
        self.spec, self.name, self.description = spec, spec.name, " ".join(spec.description.split())
        (self.demand,) = schema.demands_of(spec)
        self.check = checks.OF_CALLS.get(self.demand)
        planning = self.demand in ("after", "phases")
        self.kind = Kind.PLANNING_ERROR if planning else Kind.POLICY_VIOLATION
        self.remedy = " ".join(spec.remedy.split()) or checks.REMEDIES[self.demand]
        self.enforced = spec.enforce != "off"
        self.is_conditional = any((spec.agent, spec.phase, spec.topic, spec.effect, spec.when))
        self.when = compiled.get(spec.when or "")
        self.condition = compiled.get(spec.require or spec.before_finish or "")
        self.tools = ToolSet(spec.tools, file.families)
        self.exempt = ToolSet(spec.except_tools, file.families)
        self.allowed = ToolSet(spec.allow_only, file.families)
        self.prerequisites = [(ToolSet(p.tool, file.families), p) for p in spec.after]
        order = list(spec.phases)
        self.phases = {
            name: Phase(
                None if phase.tools is None else ToolSet(phase.tools, file.families),
                order[number + 1 : number + 2]
                if phase.next is None
                else [spelled(following, order) for following in phase.next],
                ToolSet(phase.starts_after, file.families),
                compiled.get(phase.before_finish or ""),
            )
            for number, (name, phase) in enumerate(spec.phases.items())
        }


class Policy:
    """Get one from `load()` or `parse()`. Threads may share it."""

    def __init__(self, file: schema.PolicyFile, compiled: Mapping[str, Condition]) -> None:
        self.file, self.name = file, file.name
        said = file.model_dump_json(exclude_defaults=True).encode()
        self.version = file.revision or blake2b(said, digest_size=6).hexdigest()
        self.rules = [PolicyRule(spec, file, compiled) for spec in file.rules]
        self.rule_names = frozenset(rule.name for rule in self.rules)
        self.demanding = {d: [r for r in self.rules if r.demand == d] for d in schema.DEMANDS}
        self.machine = next(iter(self.demanding["phases"]), None)
        self.first_phase = next(iter(self.machine.phases)) if self.machine else ""
        self.definitions = {name: compiled[text] for name, text in file.let.items()}
        self.evaluator = Evaluator({name for c in compiled.values() for name in c.functions})
        self.conversations = Conversations()
        self._topics = {name: _phrases(words) for name, words in file.topics.items()}
        self._writes = ToolSet(file.effects.write, file.families)
        self._reads = ToolSet(file.effects.read, file.families)
        self._exempt = {n: ToolSet(o.except_tools, file.families) for n, o in file.built_in.items()}
        sets = self._writes, self._reads, *(rule.tools for rule in self.rules)
        self.tool_names = {name for tools in sets for name in tools.names}
        asked = [tool for condition in compiled.values() for tool in condition.tools]
        asked += [] if all(c.names_its_tools for c in compiled.values()) else ["*"]
        for spec in file.rules:
            asked += spec.tools if spec.at_most is not None else []
            asked += [tool for needed in spec.after for tool in needed.tool]
            asked += [tool for phase in spec.phases.values() for tool in phase.starts_after]
        self.remembered = ToolSet(asked, file.families)
        """The tools whose calls a rule may ask about later."""
        self._named = frozenset({*self.tool_names, *self.remembered.names})
        self._unconfirmed = set(self._named)
        self.budgets = self.demanding["budget"]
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
            if rule.check and (tool in rule.tools if rule.tools else chosen)
            if tool not in rule.exempt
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
        unnamed = (
            [name for name in offered if name.lower() not in self._named]
            if self._unconfirmed
            else []
        )
        for name in self._unconfirmed.copy():
            near = process.extractOne(
                name, unnamed, scorer=fuzz.ratio, processor=str.lower, score_cutoff=85
            )
            if near:
                self._unconfirmed.discard(name)
                logging.getLogger("agentotel").warning(
                    "the policy names `%s`, but the model is offered `%s`", name, near[0]
                )

    def phase_after(self, phase: str, tool: str) -> str:
        """The phase that a successful call of the tool leads to."""
        phases = self.machine.phases if self.machine else {}
        following = phases[phase].next if phases else []
        return next((name for name in following if tool in phases[name].starts_after), phase)

    def topics_of(self, request: str) -> set[str]:
        return {name for name, phrases in self._topics.items() if phrases.search(request)}

    def forget_content(self) -> None:
        self.conversations.forget_all()
        # Their keys are the names that models called, which may be invented.
        for cache in (self.rules_for, self.ignores, self.effect_of, self.tool_set):
            cache.cache_clear()

    def watch(self, run: RunContext) -> Watcher:
        return Watcher(run, self)

    def deny_unseen(self, step: Step) -> PolicyViolation | RunHalted | None:
        """For a step that cannot be judged: any enforced rule that may be about it denies."""
        chosen = step.kind is StepKind.TOOL and not step.internal
        rules = self.budgets if chosen or step.is_chat else []
        if step.kind in (StepKind.TOOL, StepKind.RETRIEVAL):
            rules = [*rules, *self.rules_for(step.name, chosen)]
        problem = "could not be checked, since agentotel has lost track of the run"
        breaches = [Breach(rule, problem, unknown=UncheckedReason.INCOMPLETE) for rule in rules]
        return Judgement(step, None, "The call", breaches=breaches).error()

    def severity(
        self, rule: str, severity: Severity, tools: Collection[str], times: int | None
    ) -> Severity | None:
        override = self.file.built_in.get(rule)
        if override is None:
            return severity
        exempt = tools and all(tool in self._exempt[rule] for tool in tools)
        if override.suppress or exempt or (times is not None and times < override.threshold):
            return None
        return override.severity or severity


def _phrases(words: Iterable[str]) -> re.Pattern[str]:
    patterns = (r"\s+".join(map(re.escape, w.split())).replace(r"\*", r"\w{0,40}") for w in words)
    # Only Latin letters and digits continue a word, since other scripts may have no spaces.
    return re.compile(rf"(?<![a-z0-9])(?:{'|'.join(patterns)})(?![a-z0-9])", re.IGNORECASE)


def judge(policy: Policy, steps: list[Step]) -> list[Judgement]:
    """What a policy decides about each call of a recorded run that any rule applies to."""
    analysis = Analysis(rules=(), policy=policy)
    watcher = analysis.watcher
    assert isinstance(watcher, Watcher)
    read_again(steps, analysis)
    return watcher.judgements
