"""The policy stage: the engine's policy findings, and the tools that a task rules out."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase

from agentotel.evaluation.references.tasks import Task
from agentotel.evaluation.references.vakra import RETRIEVER_PREFIX
from agentotel.evaluation.scoring.attempt import Attempt
from agentotel.evaluation.scoring.result import Break, Stage
from agentotel.model.finding import Kind, Severity
from agentotel.text import english

_RETRIEVERS = r"(?:document\s+)?retrie?vers?"
_NO_RETRIEVERS = re.compile(
    rf"\b(?:not|n't|never|avoid)\b(?:\s+\w+){{0,3}}?\s+{_RETRIEVERS}"
    r"|\bonly(?:\s+\w+){0,2}\s+apis?\b|\bapis?(?:\s+\w+)?\s+only\b",
    re.IGNORECASE,
)
_ONLY_RETRIEVERS = re.compile(
    rf"\bonly(?:\s+\w+){{0,2}}\s+{_RETRIEVERS}|{_RETRIEVERS}\s+(?:only|alone)\b", re.IGNORECASE
)
_POLICY_WORDS = english.FILLER | english.stems(
    """only use using retriever retrivers document api tool type other query question user answer
    about which pertain relate if make sure try them do not never avoid alone topic what how"""
)


def first_breach(task: Task, attempt: Attempt, policy_rules: frozenset[str]) -> Break | None:
    for finding in attempt.findings:
        is_policy = finding.kind is Kind.POLICY_VIOLATION or finding.rule in policy_rules
        if is_policy and finding.severity is Severity.ERROR:
            steps = (s for run in attempt.runs for s in run.steps if s.span_id == finding.span_id)
            reason = f"{finding.rule}: {finding.message}"
            return Break(Stage.POLICY, reason, None, finding.evidence or None, next(steps, None))
    bans = _banned_in_words(task)
    for call in attempt.calls:
        if any(fnmatchcase(call.name, pattern) for pattern in task.forbidden_tools):
            rule = f"None of: {', '.join(task.forbidden_tools)}"
        elif bans and bans(call.name) and _binds(task, bans):
            rule = task.instructions
        else:
            continue
        return Break(Stage.POLICY, f"The task rules out `{call.name}`.", rule, str(call), call.step)
    return None


def is_understood(task: Task) -> bool:
    return not task.instructions.strip() or _banned_in_words(task) is not None


def _banned_in_words(task: Task) -> Callable[[str], bool] | None:
    if _NO_RETRIEVERS.search(task.instructions):
        return lambda tool: tool.startswith(RETRIEVER_PREFIX)
    if _ONLY_RETRIEVERS.search(task.instructions):
        return lambda tool: not tool.startswith(RETRIEVER_PREFIX) and tool != "get_data"
    return None


def _binds(task: Task, bans: Callable[[str], bool]) -> bool:
    """A policy binds only questions on its topic, and then the reference keeps to it."""
    tools = [call.name for call in task.calls or ()]
    topic = english.stems(task.instructions) - _POLICY_WORDS
    subject = english.stems(" ".join([task.question, task.domain, *tools]))
    return not any(map(bans, tools)) and (not topic or not topic.isdisjoint(subject))
