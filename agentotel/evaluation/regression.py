"""Writes a pytest test from a failed run. Whatever was recorded goes in as a Python literal."""

import keyword
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pprint import pformat
from typing import Any

from agentotel.analysis.history.calls import Call
from agentotel.model import jsontext
from agentotel.model.errors import BLOCKED
from agentotel.model.finding import Finding, Severity
from agentotel.model.run import Run
from agentotel.model.step import RETURNED_ERROR, Step, StepKind

_ANSWERED = (StepKind.TOOL, StepKind.RETRIEVAL)
_TURNED_AWAY = ("invalid-arguments", "unknown-tool")
_WIDTH = 88
_TEMPLATE = '''\
"""A regression test from `agentotel make-test`. The calls below answer the agent's tools."""

{imports}from agentotel.testing import Playback, RecordedCall
from {module} import {name}{alias}

RECORDED_RUN = {run!r}
{request}
{trusted}CALLS = [
{calls}]


def test_{title}_is_gone():
    with Playback(CALLS) as playback{trust}:
        playback.ask({agent}, REQUEST)
    playback.assert_no_findings({rules})
'''
_OWN_NAMES = ("agentotel", "Playback", "RecordedCall", "playback", "REQUEST", "TRUSTED", "CALLS")


@dataclass
class RegressionTest:
    text: str = ""
    rules: list[str] = field(default_factory=list)
    """The rules that the test asserts to be silent."""
    notes: list[str] = field(default_factory=list)
    """What the user must know before running it."""


def read_agent(target: str) -> tuple[str, str]:
    """Split `MODULE:FUNCTION`. Raises `ValueError` unless both are dotted Python names."""
    module, _, function = target.strip().partition(":")
    parts = [*module.split("."), *function.split(".")]
    if module.endswith(".py") or not all(map(_is_name, parts)):
        raise ValueError("--agent takes MODULE:FUNCTION, such as shop.support:answer")
    return module, function


def write_test(run: Run, module: str, function: str) -> RegressionTest:
    """Raises `ValueError` when the run lacks what a test needs."""
    errors = [finding for finding in run.findings if finding.severity is Severity.ERROR]
    # A mended agent that reports its failure honestly may still earn the warnings.
    findings = errors or run.findings
    test = RegressionTest(rules=list(dict.fromkeys(finding.rule for finding in findings)))
    request = _request(run)
    if run.calls and not run.root.run_id:
        raise ValueError(
            "a transcript or another vendor's spans cannot show that agentotel traces the tools, "
            "so a test might really run them; record the run with keep_failures or "
            "`agentotel run --out`"
        )
    calls = "".join(_calls(run, findings, test.notes))
    name, dot, attribute = function.partition(".")
    # pytest would collect a name such as `test_agent`.
    local = "agent" if name in _OWN_NAMES or name.lower().startswith("test") else name
    trusted = jsontext.parse(run.root.trusted)
    has_trusted = isinstance(trusted, dict)
    test.text = _TEMPLATE.format(
        imports="import agentotel\n" if has_trusted else "",
        module=module,
        name=name,
        alias="" if local == name else f" as {local}",
        agent=local + dot + attribute,
        run=run.id,
        request=_literal("REQUEST = ", request),
        trusted=_literal("TRUSTED = ", trusted) + "\n" if has_trusted else "",
        trust=", agentotel.trust(**TRUSTED)" if has_trusted else "",
        calls=calls,
        title=re.sub(r"[^a-z0-9]+", "_", test.rules[0].lower()),
        rules=", ".join(map(repr, test.rules)),
    )
    return test


def _is_name(text: str) -> bool:
    return text.isidentifier() and not keyword.iskeyword(text)


def _request(run: Run) -> Any:
    """The root's input, or else what the user said to the first model call."""
    steps = sorted(run.steps, key=lambda step: step.start)
    agent = next((step for step in (run.root, *steps) if step.kind is StepKind.AGENT), None)
    if agent and agent.input is not None:
        return _value(agent.input)
    for step in steps:
        said = [message.text for message in step.input_messages or () if message.role == "user"]
        if said:
            return said[-1]
    raise ValueError(
        "the run was recorded without its request; use a file from keep_failures or "
        "`agentotel run --out`"
    )


def _calls(run: Run, findings: list[Finding], notes: list[str]) -> Iterator[str]:
    by_id = {step.span_id: step for step in run.steps}
    for finding in findings:
        if (step := by_id.get(finding.span_id)) and (tool := _tool_around(step, by_id)):
            raise ValueError(
                f"{finding.rule} arose inside the tool {tool.name!r}, which a test would not run"
            )
    for step in sorted(run.steps, key=lambda step: step.start):
        has_run = not step.interruption and step.error not in BLOCKED
        if step.kind not in _ANSWERED or not has_run or _tool_around(step, by_id):
            continue
        if step.error not in (None, RETURNED_ERROR) and step.input is not None:
            message = step.error_text or step.output or ""
            yield _call(step.name, step.input, raises=step.error, message=message)
        elif step.input is not None and step.output is not None:
            yield _call(step.name, step.input, result=_value(step.output))
        else:
            notes.append(f"A call of {step.name!r} was not captured; add a RecordedCall for it.")
    untraced = [call for call in run.calls if call.done and not (call.execution or call.is_handoff)]
    if _refuse_if_run(untraced, run):
        notes.append("A tool that agentotel does not trace will really run; check each tool first.")


def _refuse_if_run(calls: list[Call], run: Run) -> list[Call]:
    """Of these calls without a step, return those that may have been turned away before running.

    Raises `ValueError` for one that ran, since a test could not stop it from running again.
    """
    traced = {call.name for call in run.calls if call.execution}
    invalid = {finding.span_id for finding in run.findings if finding.rule in _TURNED_AWAY}
    calls = [call for call in calls if call.name not in traced and not call.unknown]
    for call in calls:
        if not (call.failed and call.step.span_id in invalid):
            raise ValueError(
                f"the tool {call.name!r} ran untraced, so a test could not stop it from running; "
                "put @agentotel.tool on it and record the run again"
            )
    return calls


def _tool_around(step: Step, by_id: dict[str, Step]) -> Step | None:
    for _ in by_id:  # Parents may form a cycle.
        parent = by_id.get(step.parent_id or "")
        if parent is None or parent.kind in _ANSWERED:
            return parent
        step = parent
    return None


def _value(text: str) -> Any:
    """Data was recorded as compact JSON, so any other text was a string."""
    parsed = jsontext.parse(text)
    return parsed if not isinstance(parsed, str) and jsontext.dump(parsed) == text else text


def _call(tool: str, arguments: str, **outcome: Any) -> str:
    values = [("", tool), ("", jsontext.parse(arguments))]
    values += [(f"{name}=", value) for name, value in outcome.items()]
    lines = "".join(_literal(" " * 8 + prefix, value) + ",\n" for prefix, value in values)
    return f"    RecordedCall(\n{lines}    ),\n"


def _literal(prefix: str, value: Any) -> str:
    text = pformat(value, width=_WIDTH - len(prefix), sort_dicts=False)
    return prefix + text.replace("\n", "\n" + " " * len(prefix))
