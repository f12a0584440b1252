"""What every rule has in common."""

from collections.abc import Collection, Iterable
from enum import StrEnum
from typing import ClassVar, Protocol

from agentotel.analysis.cues import Cue
from agentotel.analysis.history.calls import Answer, Call
from agentotel.analysis.history.history import History
from agentotel.analysis.history.intent import Intent
from agentotel.analysis.provenance.search import Provenance
from agentotel.model.finding import Finding, Kind, Severity
from agentotel.model.run import Ending, UncheckedReason
from agentotel.model.step import Step, StepKind

_UNSEEN_CALLS = (UncheckedReason.REMOTE_HISTORY, UncheckedReason.INCOMPLETE, UncheckedReason.LIMIT)


class Basis(StrEnum):
    """What a rule's findings rest on."""

    STRUCTURE = "structure"
    """A failed or missing call, a schema, a value's source, a repeat or a declared fact."""
    WORDING = "wording"
    """A reading of the words alone, which is never more than a warning."""


class Reporter(Protocol):
    """What a finding takes from its rule, which may be a policy's."""

    @property
    def name(self) -> str: ...
    @property
    def kind(self) -> Kind: ...
    @property
    def remedy(self) -> str: ...
    @property
    def rests_on_absence(self) -> bool: ...


class RunContext(Protocol):
    """The run, as a rule sees it."""

    history: History
    provenance: Provenance
    intent: Intent
    findings: list[Finding]
    unchecked: dict[str, UncheckedReason]
    halt_on: frozenset[str]
    is_transcript: bool

    def note(self, shown: list[Cue]) -> None: ...

    def report(
        self,
        rule: Reporter,
        at: Step | Call,
        severity: Severity,
        message: str,
        evidence: str,
        subject: str | None,
        bad_value: str | None = None,
        tool: str | None = None,
        argument: str | None = None,
    ) -> None: ...


class Rule:
    """Watches one run grow. A subclass's docstring is its explanation in `agentotel rules`."""

    name: ClassVar[str]
    kind: ClassVar[Kind]
    basis: ClassVar[Basis] = Basis.STRUCTURE
    remedy: ClassVar[str]
    false_alarms: ClassVar[str] = ""
    """When it is known to be wrong."""
    needs_content: ClassVar[bool] = True
    needs_calls: ClassVar[bool] = False
    """Its methods sleep until the run's first tool call, but for those that have `wakes_on`."""
    reads_english: ClassVar[bool] = False
    reads_replies: ClassVar[bool] = False
    """It uses the reply reader, and so knows that reader's languages."""
    rests_on_absence: ClassVar[bool] = False
    """A span that is still to come could clear the step, so a collector waits for the close."""
    superseded_by: ClassVar[tuple[type["Rule"], ...]] = ()
    """More specific rules. They run first, and this one is silent at a step that they report."""
    runs_after: ClassVar[tuple[type["Rule"], ...]] = ()
    """Rules whose findings this one reads, or may name as its cause."""
    checks_lone_calls: ClassVar[bool] = False
    """It can judge a tool call that has no agent around it, by the call and its declaration."""
    traces_arguments: ClassVar[bool] = False
    """It looks for each argument's origin, so a lone call with arguments leaves it unchecked."""
    reports_silence: ClassVar[bool] = False
    """It reports a run that never ended, which the run's own process cannot do."""
    judges_success_claims: ClassVar[bool] = False
    """Its finding, or one that supersedes it, shows that success was claimed after a failure."""

    def __init__(self, run: RunContext) -> None:
        self.run = run
        self.history = run.history

    @classmethod
    def may_fault_lone_call(cls, step: Step, arguments: object) -> bool:
        """Whether a tool call with no agent around it needs this rule. Most need no analysis."""
        return cls.checks_lone_calls

    def on_step(self, step: Step) -> None:
        """Any step has ended."""

    def on_request(self, call: Call) -> None:
        """A call's name and arguments are known."""

    def on_execution(self, call: Call) -> None:
        """A call's own span is known, with what its tool declares."""

    def on_result(self, call: Call) -> None:
        """A call has succeeded or failed."""

    def on_earlier_result(self, call: Call) -> None:
        """The same for a call that is only context, such as one of an earlier run."""

    def on_answer(self, answer: Answer) -> None:
        """A turn has ended with text."""

    def on_close(self, ending: Ending) -> None:
        """No more steps will come."""

    def report(
        self,
        at: Step | Call,
        severity: Severity,
        message: str,
        evidence: str = "",
        *,
        subject: str | None = None,
        bad_value: str | None = None,
        tool: str | None = None,
        argument: str | None = None,
    ) -> None:
        """Report once for each `subject`, which is `at` unless given.

        `message` and `subject` take declared names only; values go in `evidence`.
        Later findings that involve `bad_value` name this one as their cause.
        `tool` is a declared name too, and is that of the call `at` unless given.
        `argument` is the one at fault in the call `at`, and is kept only if the tool declares it.
        """
        if self.is_superseded(at):
            return
        if not (isinstance(message, str) and isinstance(tool, str | None)):
            raise TypeError("a finding's message and tool must be text")
        evidence = str(evidence)
        severity = Severity(severity)
        if self.basis is Basis.WORDING:
            severity = Severity.WARNING
        if tool is None and isinstance(at, Call):
            tool = at.declared_name
        if argument and not (isinstance(at, Call) and at.declares(argument)):
            argument = None
        self.run.report(self, at, severity, message, evidence, subject, bad_value, tool, argument)

    def can_read(self, answer: Answer) -> bool:
        """Whether the answer has text in a known language. Another leaves the rule unchecked."""
        if not answer.says.is_readable:
            self.cannot_check(UncheckedReason.LANGUAGE)
        return bool(answer.text.strip()) and answer.says.is_readable

    def sees_all_calls(self) -> bool:
        """Whether the history has every call that was made. If not, the rule is unchecked."""
        why = self.history.sources.missing
        if why is None or why not in _UNSEEN_CALLS:
            return True
        self.cannot_check(why)
        return False

    def is_superseded(self, at: Step | Call) -> bool:
        """Whether a more specific rule has already reported this step."""
        span_id = at.step.span_id if isinstance(at, Call) else at.span_id
        return any(
            finding.span_id == span_id and finding.rule == rule.name
            for finding in self.run.findings
            for rule in self.superseded_by
        )

    def cannot_check(self, why: UncheckedReason) -> None:
        self.run.unchecked.setdefault(self.name, UncheckedReason(why))


class PolicyWatcher(Rule):
    """Watches one run for all the rules of a policy."""

    def checks(self) -> list[Step]:
        raise NotImplementedError


class Policy(Protocol):
    """What the engine needs of `agentotel.policies.Policy`."""

    version: str
    rule_names: frozenset[str]

    def watch(self, run: RunContext) -> PolicyWatcher: ...

    def severity(
        self,
        rule: str,
        severity: Severity,
        tools: Collection[str] = (),
        agent: str | None = None,
        times: int | None = None,
    ) -> Severity | None:
        """For a built-in rule that has fired this many `times`. `None` suppresses the finding."""


def in_running_order(rules: Iterable[type[Rule]]) -> list[type[Rule]]:
    """Order the rules by kind and name, except that each follows those that it depends on."""
    kinds = list(Kind)
    wanted = sorted(rules, key=lambda rule: (kinds.index(rule.kind), rule.name))
    ordered: list[type[Rule]] = []

    def place(rule: type[Rule]) -> None:
        if rule in wanted and rule not in ordered:
            for earlier in (*rule.superseded_by, *rule.runs_after):
                place(earlier)
            ordered.append(rule)

    for rule in wanted:
        place(rule)
    return ordered


def tools_at(at: Step | Call) -> list[str]:
    """The tools that a finding at this place is about."""
    if isinstance(at, Call) or at.kind is StepKind.TOOL:
        return [at.name]
    return [call.name for call in at.reply.tool_calls] if at.reply else []
