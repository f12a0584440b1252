"""Settles a closed run's verdict, from our analysis and from what was said of it upstream."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from agentotel.analysis import registry, risk
from agentotel.analysis.engine import Analysis
from agentotel.analysis.rule import Policy, tools_at
from agentotel.analysis.rules import RULES
from agentotel.model.finding import Finding
from agentotel.model.run import Ending, Run, Summary, UncheckedReason
from agentotel.model.step import Step, StepKind

_BUILT_IN = {rule.name for rule in RULES}
SILENCE_RULES = {rule.name: rule for rule in RULES if rule.reports_silence}


def merge_findings(
    run: Run, received: list[Finding], members: list[Step], checked: bool, policy: Policy | None
) -> None:
    """Joins the findings from upstream with ours, applies the policy, and updates the risk."""
    if run.ending is Ending.FINISHED:  # Its silence was only a wait.
        received = [finding for finding in received if finding.rule not in SILENCE_RULES]
    own = run.findings
    with_evidence = {finding.id: finding for finding in run.findings}
    if received:
        own = new_findings({finding.id: finding.rule for finding in received}, run.findings)
    run.findings = [with_evidence.get(finding.id, finding) for finding in received] + own
    fired = {finding.rule for finding in run.findings}
    for step in members:
        if step.policy_rule and step.allowed is None and step.policy_rule not in fired:
            run.unchecked.setdefault(step.policy_rule, UncheckedReason.CONDITION)
    if policy:
        steps = {step.span_id: step for step in run.steps}
        run.findings = [kept for f in run.findings if (kept := _overridden(f, steps, policy))]
    # The risk so far leaves out our policy if the SDK scored it, or else upstream's findings.
    if checked:
        is_unscored = bool(own and (policy or registry.custom()))
    else:
        is_unscored = any(finding.id not in with_evidence for finding in run.findings)
    if is_unscored:
        run.risk = max(run.risk, risk.score(run.findings, None))


def _overridden(finding: Finding, steps: dict[str, Step], policy: Policy) -> Finding | None:
    """A policy's changes to the built-in rules also hold for findings made upstream."""
    step = steps.get(finding.span_id)
    tools = tools_at(step) if step else []
    if finding.tool:
        tools = [finding.tool]
    severity = policy.severity(finding.rule, finding.severity, tools, finding.agent)
    return replace(finding, severity=severity) if severity else None


def take_from_sdk(
    run: Run, summary: Summary | None, received: Iterable[Finding], is_lone_step: bool
) -> None:
    """The SDK checked the run, so its summary says what was checked and how the run ended."""
    of_policy = policy_rules(run.unchecked)
    if summary:
        run.ending = summary.ending
        run.unchecked = summary.unchecked
        run.risk = summary.risk
        run.after_failure = summary.after_failure
    elif run.ending is Ending.FINISHED and is_lone_step:
        # The SDK writes no summary for a lone step, unless it has more than this to say.
        is_call = run.root.kind is StepKind.TOOL
        tracing = [rule.name for rule in RULES if is_call and rule.traces_arguments]
        run.unchecked = dict.fromkeys(tracing, UncheckedReason.NO_REQUEST)
    else:
        run.unchecked = {
            rule.name: UncheckedReason.INCOMPLETE for rule in RULES if not rule.reports_silence
        }
    run.unchecked = run.unchecked | of_policy
    if not summary:
        run.risk = risk.score([*run.findings, *received], None)


def take_from_processor(run: Run, summary: Summary) -> None:
    """An earlier processor checked the run, and may have seen content that it then removed."""
    run.unchecked = policy_rules(run.unchecked) | summary.unchecked
    run.risk = summary.risk
    run.after_failure = summary.after_failure


def policy_rules(unchecked: dict[str, UncheckedReason]) -> dict[str, UncheckedReason]:
    return {rule: why for rule, why in unchecked.items() if rule not in _BUILT_IN}


def new_findings(known: dict[str, str], findings: list[Finding]) -> list[Finding]:
    """Returns the new findings. A late span can move a known one to another step, and id."""
    ids = {finding.id for finding in findings}
    moved = Counter(rule for id_, rule in known.items() if id_ not in ids)
    new = []
    for finding in findings:
        if finding.id not in known:
            moved[finding.rule] -= 1
            if moved[finding.rule] < 0:
                new.append(finding)
    return new


def note_cut_values(run: Run, analysis: Analysis, cut: list[Step]) -> None:
    """A cut value could have shown any fault, unless a model call repeats it whole."""
    history = analysis.history
    if history.chats and not history.no_content and not any(step.is_chat for step in cut):
        return
    for rule in registry.active():
        if rule.needs_content:
            run.unchecked[rule.name] = UncheckedReason.PARTIAL
