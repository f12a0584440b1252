"""Runs a task many times, and holds the trials against thresholds."""

import inspect
import os
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Unpack

from agentotel.evaluation.reliability import gate
from agentotel.evaluation.reliability.measure import measure
from agentotel.evaluation.reliability.result import Check, Reliability
from agentotel.evaluation.reliability.samples import Samples
from agentotel.formats.otlp import otlp_json, otlp_proto
from agentotel.model.trial import OUTCOME, TRIAL_ID, Labels
from agentotel.report.reliability import print_reliability
from agentotel.report.terminal import plain
from agentotel.testing.capture import listening
from agentotel.testing.plan import DEFAULT_K, Options, plan
from agentotel.testing.trial import Trial, as_text

_UNTOUCHED = {
    "prompt": "no paraphrase was used: give the agent `trial.prompt`",
    "fault": "no fault was injected: put @agentotel.tool on the tools and @agentotel.agent on the "
    "agent, or raise the rate or k",
    "environment": "no result was changed: put @agentotel.tool on the tools and @agentotel.agent "
    "on the agent, or pass `changes` that fit their results",
}


@dataclass
class Trials:
    """Finished trials. Add two sets to measure several tasks together."""

    trials: list[Trial]
    unnamed: frozenset[str] = frozenset()
    """The tasks that go by their function's name, which two different ones may share."""

    def __add__(self, other: "Trials") -> "Trials":
        if alike := self.unnamed & other.unnamed:
            raise ValueError(f"both sets are named {min(alike)!r}; give each its own `task=`")
        return Trials(self.trials + other.trials, self.unnamed | other.unnamed)

    @property
    def failed(self) -> list[Trial]:
        return [t for t in self.trials if Labels.read({OUTCOME: t.outcome}).success is False]

    @cached_property
    def reliability(self) -> Reliability:
        samples = Samples(next((trial.policy for trial in self.trials if trial.policy), None))
        for trial in self.trials:
            for run in trial.all_runs:
                if TRIAL_ID in (run.root.attributes or ()):
                    samples.add(run)
        return measure(samples.finish(), samples.notes())

    def require(self, minimums: Mapping[str, float] | None = None) -> None:
        """Raises `AssertionError` unless each score reaches its minimum, or all trials passed."""
        __tracebackhide__ = True
        if problem := self.problem(minimums):
            raise AssertionError(problem)

    def problem(self, minimums: Mapping[str, float] | None = None) -> str | None:
        """Why the gate fails, with the report and a failing trial's tree."""
        failed = self.failed
        count = f"{len(failed)} of {len(self.trials)} failed"
        checks = gate.check(self.reliability, gate.thresholds(minimums or {}))
        checks = checks or [Check("trials", not failed, count)]
        for variant, advice in _UNTOUCHED.items():
            perturbed = [trial for trial in self.trials if trial.variant == variant]
            if perturbed and not any(map(_was_perturbed, perturbed)):
                checks.append(Check(variant, False, advice))
        result = replace(self.reliability, gate=checks)
        if result.passed:
            return None
        reasons = "; ".join(f"{c.name}: {c.detail}" for c in checks if not c.passed)
        report = as_text(partial(print_reliability, result=result, brief=True))
        examples = {trial.variant: trial for trial in reversed(failed)}
        return "\n\n".join([reasons, report, *map(_describe, reversed(examples.values()))])

    def save(self, path: str | os.PathLike[str], append: bool = False) -> None:
        """OTLP JSON lines with content, readable only by the owner, for `agentotel reliability`."""
        private = partial(os.open, mode=0o600)
        # One unbuffered write for each trial, so that several processes can share the file.
        with open(path, "ab" if append else "wb", buffering=0, opener=private) as file:
            for trial in self.trials:
                file.write(otlp_json.line(otlp_proto.write(trial.spans)))


def _was_perturbed(trial: Trial) -> bool:
    return trial.prompt_was_read if trial.variant == "prompt" else bool(trial.perturbations)


def _describe(trial: Trial) -> str:
    lines = [f"Trial {trial.number} ({trial.variant}) of {trial.task} failed."]
    if trial.variant == "prompt" and trial.prompt_was_read:
        lines.append(f"Prompt: {trial.prompt}")
    lines += [f"Injected into {tool}: {what}" for tool, what in trial.perturbations[:5]]
    if trial.error:
        said = str(trial.error).partition("\n")[0]
        lines.append(f"{type(trial.error).__name__}: {said}")
    return "\n".join([*(plain(line, limit=500).plain for line in lines), trial.tree()])


def run_trials(
    attempt: Callable[[Trial], bool | None],
    k: int = DEFAULT_K,
    *,
    task: str | None = None,
    **options: Unpack[Options],
) -> Trials:
    """Calls `attempt` for each trial. It fails by raising, or by returning `False`."""
    trials = plan(task or _name(attempt), k, **options)
    with listening():
        for trial in trials:
            with _judging(trial) as returned:
                returned.append(attempt(trial))
    return Trials(trials, frozenset([] if task else [_name(attempt)]))


async def run_trials_async(
    attempt: Callable[[Trial], Awaitable[bool | None]],
    k: int = DEFAULT_K,
    *,
    task: str | None = None,
    **options: Unpack[Options],
) -> Trials:
    """Like `run_trials`, and also one trial at a time, since they usually share state."""
    trials = plan(task or _name(attempt), k, **options)
    with listening():
        for trial in trials:
            with _judging(trial) as returned:
                returned.append(await attempt(trial))
    return Trials(trials, frozenset([] if task else [_name(attempt)]))


def _name(attempt: object) -> str:
    return str(getattr(attempt, "__name__", "task"))


@contextmanager
def _judging(trial: Trial) -> Iterator[list[object]]:
    returned: list[object] = []
    with trial:
        try:
            yield returned
        except Exception as error:
            trial.error = error
            trial.record(outcome=False)
            return
        (verdict,) = returned
        if inspect.iscoroutine(verdict):
            verdict.close()
            raise TypeError("the attempt is async; await run_trials_async instead")
        if str(verdict) not in ("True", "False", "None") or isinstance(verdict, str):
            # An answer is nearly always true, and would pass every trial.
            kind = type(verdict).__name__
            raise TypeError(f"an attempt asserts, or returns True or False; this returned a {kind}")
        if verdict is not None or trial.outcome is None:
            trial.record(outcome=verdict is None or bool(verdict))
