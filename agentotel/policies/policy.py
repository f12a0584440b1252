"""A policy that is ready to apply."""

from collections.abc import Collection, Mapping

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
from agentotel.policies.file.tools import ToolSet
from agentotel.policies.watcher import Watcher


class Policy(CompiledPolicy):
    """A policy from `load()` or `parse()`, with what it remembers. Threads may share it."""

    def __init__(self, file: schema.PolicyFile, compiled: Mapping[str, Condition]) -> None:
        super().__init__(file, compiled)
        self.conversations = Conversations()
        self._exempt = {n: ToolSet(o.except_tools, file.families) for n, o in file.built_in.items()}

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
        self, rule: str, severity: Severity, tools: Collection[str], times: int | None
    ) -> Severity | None:
        override = self.file.built_in.get(rule)
        if override is None:
            return severity
        exempt = tools and all(tool in self._exempt[rule] for tool in tools)
        if override.suppress or exempt or (times is not None and times < override.threshold):
            return None
        return override.severity or severity


def judge(policy: Policy, steps: list[Step]) -> list[Judgement]:
    """What a policy decides about each call of a recorded run that any rule applies to."""
    analysis = Analysis(rules=(), policy=policy)
    watcher = analysis.watcher
    assert isinstance(watcher, Watcher)
    read_again(steps, analysis)
    return watcher.judgements
