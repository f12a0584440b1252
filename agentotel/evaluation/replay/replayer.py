"""Goes through a run's tool calls in order, and runs those that are safe to run."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from agentotel.analysis.engine import Analysis
from agentotel.analysis.history import schemas
from agentotel.analysis.history.calls import Call
from agentotel.analysis.recorded import read_again
from agentotel.evaluation.replay import dependents, differences, policy_changes
from agentotel.evaluation.replay.policy_changes import Decisions
from agentotel.evaluation.replay.result import (
    Comparison,
    Decision,
    NotRun,
    Outcome,
    Replay,
    Replayed,
    Tool,
)
from agentotel.model import jsontext
from agentotel.model.errors import BLOCKED
from agentotel.model.messages import Effect, ToolSpec
from agentotel.model.run import Run
from agentotel.model.step import RETURNED_ERROR
from agentotel.policies import Policy
from agentotel.text import tool_names


@dataclass(frozen=True)
class Today:
    tools: Mapping[str, Tool] | None = None
    policy: Policy | None = None
    old_policy: Policy | None = None
    """Default: what the recording's own policy checks say."""
    named: Collection[str] = ()
    """Tools to run whatever their effect."""
    skipped: Collection[str] = ()
    ignored_fields: Collection[str] = ()


def replay(run: Run, today: Today) -> Replay:
    return _Replayer(run, today).replay()


class _Replayer:
    def __init__(self, run: Run, today: Today) -> None:
        self._run = run
        self._today = today
        self._analysis = read_again(run.steps, Analysis(rules=()))
        self._fresh: dict[Call, Outcome] = {}
        self._decisions: Decisions | None = None
        self._judged = 0
        self._unmade_write: str | None = None

    def replay(self) -> Replay:
        history = self._analysis.history
        steps: dict[Call, Replayed] = {}
        for call in history.calls:
            if not call.context:
                steps[call] = self._step(len(steps) + 1, call)
            elif call.execution is None:
                self._note_unmade(call, "an earlier turn")
        dependents.trace(self._analysis, steps)
        result = Replay(self._run.id, self._run.source, list(steps.values()))
        result.no_content = history.no_content and all(s.arguments is None for s in steps.values())
        if now := self._judge(afresh=True):
            self._compare_policies(now, steps, result)
        return result

    def _step(self, number: int, call: Call) -> Replayed:
        at = call.execution or call.step
        span_id = at.span_id if at.message_index is None else None
        step = Replayed(number, call.name, _arguments(call), span_id, call.step.message_index)
        tool = (self._today.tools or {}).get(call.name)
        step.not_run = self._obstacle(call, step, tool) or self._risk(call, tool)
        if step.not_run:
            self._note_unmade(call, f"step {number}")
            return step
        assert tool
        assert step.arguments
        was = _recorded(call)
        now = tool.call(step.arguments)
        step.differences = differences.between(was, now, call.failed, self._today.ignored_fields)
        if step.differences:
            step.doubt = self._doubt(call, was, now)
            if not step.doubt:
                self._fresh[call] = now
        return step

    def _obstacle(self, call: Call, step: Replayed, tool: Tool | None) -> NotRun | None:
        """Why the call cannot be made again. Notes on `step` what no longer fits."""
        if self._today.tools is None:
            return NotRun.NO_TOOLS
        if call.name in self._today.skipped:
            return NotRun.SKIPPED
        if tool is None:
            # A framework supplies its own handoff tools, and an invented tool never existed.
            if not (call.unknown or call.is_handoff_span or tool_names.is_handoff(call.name)):
                step.misfits.append("there is no such tool today")
            return NotRun.MISSING
        if step.arguments is None:
            return NotRun.NO_CONTENT
        if not isinstance(jsontext.parse(step.arguments), dict):
            return NotRun.NEVER_RAN
        is_cut = _is_partial(call) and differences.CUT in step.arguments
        if is_cut or differences.has_stand_in(step.arguments):
            return NotRun.PARTIAL
        step.misfits = _new_misfits(call, step.arguments, tool.spec)
        if step.misfits:
            return NotRun.MISFIT
        if not call.done or (call.execution and call.execution.error in BLOCKED):
            return NotRun.NEVER_RAN
        return NotRun.NO_CONTENT if call.result is None and not call.failed else None

    def _risk(self, call: Call, tool: Tool | None) -> NotRun | None:
        """Why the call must not be made again."""
        effect = self._effect(call, tool)
        if effect != "read":
            if call.name not in self._today.named:
                return NotRun.WRITE if effect else NotRun.UNDECLARED
            if _is_partial(call):  # A redaction hook may have rewritten its arguments.
                return NotRun.PARTIAL
            if call.failed and (effect or call.effect) != "read":  # A person may have refused it.
                return NotRun.FAILED
        if judged := self._judge(afresh=effect != "read"):
            denied = effect != "read" and judged.decision(call.key).verdict != "allowed"
            if denied or judged.would_stop(call.key):
                return NotRun.DENIED
        return None

    def _effect(self, call: Call, tool: Tool | None) -> Effect | None:
        """Only today's tool can vouch for itself, but anyone's word makes it a write.

        A name is a guess, a recording is old, and a learned or drafted policy holds guesses.
        """
        own = tool.spec.effect if tool else None
        policy = self._today.policy
        said = own, call.spec and call.spec.effect, policy and policy.effect_of(call.name)
        return "write" if "write" in said else own

    def _note_unmade(self, call: Call, where: str) -> None:
        effect = self._effect(call, (self._today.tools or {}).get(call.name)) or call.effect
        if call.succeeded and effect != "read" and not tool_names.is_handoff(call.name):
            self._unmade_write = f"`{call.name}` of {where} was not run, and may have changed this"

    def _doubt(self, call: Call, was: Outcome, now: Outcome) -> str | None:
        if differences.is_damaged(was, now, _is_partial(call)):
            return "the recorded result was capped or redacted"
        return self._unmade_write

    def _judge(self, afresh: bool) -> Decisions | None:
        """Returns today's decisions. `afresh` takes in the results that have changed so far."""
        policy = self._today.policy
        if policy and (self._decisions is None or (afresh and self._judged < len(self._fresh))):
            steps = policy_changes.with_results(self._run.steps, self._fresh)
            self._decisions = Decisions(policy, steps)
            self._judged = len(self._fresh)
        return self._decisions

    def _compare_policies(
        self, now: Decisions, steps: dict[Call, Replayed], result: Replay
    ) -> None:
        subjects = now.subjects
        if self._today.old_policy:
            old = Decisions(self._today.old_policy, self._run.steps)
            then = {key: old.decision(key) for key in old.subjects}
            subjects = old.subjects | subjects
        else:
            then = policy_changes.as_recorded(self._run.steps, list(steps), now)
        for call, step in steps.items():
            step.policy = Comparison(then.get(call.key, Decision()), now.decision(call.key))
        own = {call.key for call in steps}
        for key in {**subjects, **then}:
            comparison = Comparison(then.get(key, Decision()), now.decision(key))
            if key not in own and comparison != Comparison(Decision(), Decision()):
                result.other_decisions.append((subjects.get(key, "The run"), comparison))


def _arguments(call: Call) -> str | None:
    """What the tool was given, where that is known, or else what the model asked for."""
    given = call.execution.input if call.execution else None
    return given if isinstance(jsontext.parse(given), dict) else call.raw_arguments


def _is_partial(call: Call) -> bool:
    return bool((call.execution or call.step).partial)


def _recorded(call: Call) -> Outcome:
    """The tool's own result comes first, since an application may reword it for the model."""
    step = call.execution
    if step is None:
        return Outcome(call.result or "")
    text = step.output if step.output is not None else step.error_text or call.result
    return Outcome(text or "", step.error not in (None, RETURNED_ERROR))


def _new_misfits(call: Call, arguments: str, spec: ToolSpec) -> list[str]:
    value = jsontext.parse(arguments)

    def violations(spec: ToolSpec) -> list[schemas.Violation]:
        return (spec.parameters and schemas.violations(spec.parameters, value)) or []

    found = violations(spec)
    specs = (call.spec, call.execution and call.execution.spec)
    recorded = [each for each in specs if each and each.parameters]
    if not found or (call.failed and not recorded):  # It may have failed for this very reason.
        return []
    old = {(v.keyword, v.name) for then in recorded for v in violations(then)}
    return [
        f"`{v.name}`: {v.detail}" if v.name and v.keyword != "required" else v.detail
        for v in found
        if (v.keyword, v.name) not in old
    ]
