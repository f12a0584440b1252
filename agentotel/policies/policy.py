"""A policy that is ready to apply."""

from collections.abc import Collection, Mapping
from typing import Any

from agentotel.analysis.engine import Analysis
from agentotel.analysis.recorded import read_again
from agentotel.analysis.rule import RunContext
from agentotel.model.errors import PolicyViolation, RunHalted
from agentotel.model.finding import Severity
from agentotel.model.run import UncheckedReason
from agentotel.model.step import Step, StepKind
from agentotel.policies.compiled import CompiledPolicy
from agentotel.policies.conversations import Conversations
from agentotel.policies.decisions import Breach, Judgement
from agentotel.policies.file import schema
from agentotel.policies.file.conditions import Condition
from agentotel.policies.watcher import Watcher


class Policy(CompiledPolicy):
    """A policy from `load()` or `parse()`, with what it remembers. Threads may share it."""

    def __init__(self, file: schema.PolicyFile, compiled: Mapping[str, Condition]) -> None:
        super().__init__(file, compiled)
        self.conversations = Conversations()
        self._conditions = list(compiled)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the rules alone, as if it had loaded the file itself."""
        return _compile, (self.file, self._conditions)

    def forget_content(self) -> None:
        self.conversations.forget_all()
        # Their keys are the names that models called, which may be invented.
        for cache in (self.rules_for, self.ignores, self.effect_of, self.tool_set):
            cache.cache_clear()

    def watch(self, run: RunContext) -> Watcher:
        return Watcher(run, self, self.conversations)

    def deny_unseen(self, step: Step) -> PolicyViolation | RunHalted | None:
        """Denies a step that cannot be judged, if any enforced rule may be about it."""
        chosen = step.kind is StepKind.TOOL and not step.internal
        rules = self.budgets if chosen or step.is_chat else []
        if step.kind in (StepKind.TOOL, StepKind.RETRIEVAL):
            rules = [*rules, *self.rules_for(step.name, chosen)]
        problem = "could not be checked, since agentotel has lost track of the run"
        breaches = [Breach(rule, problem, unknown=UncheckedReason.INCOMPLETE) for rule in rules]
        return Judgement(step, None, "The call", breaches=breaches).error()

    def severity(
        self,
        rule: str,
        severity: Severity,
        tools: Collection[str] = (),
        agent: str | None = None,
        times: int | None = None,
    ) -> Severity | None:
        override = self.file.built_in.get(rule)
        if override is None:
            return severity
        if self._covers(override.except_tools, tools):
            return None
        if times is not None and times < override.threshold:
            return None
        cases = (case for case in override.cases if self._fits(case, tools, agent))
        change = next(cases, override)
        return None if change.suppress else change.severity or severity

    def _fits(self, case: schema.OverrideCase, tools: Collection[str], agent: str | None) -> bool:
        if case.agent and (agent or "").lower() not in map(str.lower, case.agent):
            return False
        return not case.tools or self._covers(case.tools, tools)

    def _covers(self, patterns: list[str], tools: Collection[str]) -> bool:
        if not tools:
            return False
        tool_sets = [self.tool_set(pattern) for pattern in patterns]
        return all(any(tool in tool_set for tool_set in tool_sets) for tool in tools)


def _compile(file: schema.PolicyFile, conditions: list[str]) -> Policy:
    return Policy(file, {text: Condition(text) for text in conditions})


def judge(policy: Policy, steps: list[Step]) -> list[Judgement]:
    """What a policy decides about each call of a recorded run that any rule applies to."""
    analysis = Analysis(rules=(), policy=policy)
    watcher = analysis.watcher
    assert isinstance(watcher, Watcher)
    read_again(steps, analysis)
    return watcher.judgements
