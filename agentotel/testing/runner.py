"""Plans and runs a task's trials, and holds them against thresholds."""

import inspect
import os
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypedDict, Unpack

from agentotel.evaluation.reliability import gate
from agentotel.evaluation.reliability.measure import measure
from agentotel.evaluation.reliability.result import Check, Reliability
from agentotel.evaluation.reliability.samples import Samples
from agentotel.formats.otlp import otlp_json, otlp_proto
from agentotel.model.trial import OUTCOME, TRIAL_ID, Labels
from agentotel.report.reliability import print_reliability
from agentotel.report.terminal import plain
from agentotel.testing.capture import listening
from agentotel.testing.perturbations import Change, Faults, add_fields, reorder_keys
from agentotel.testing.trial import Trial, as_text

DEFAULT_K = 5
_UNTOUCHED = {
    "prompt": "no paraphrase was used: give the agent `trial.prompt`",
    "fault": "no fault was injected: put @agentotel.tool on the tools and @agentotel.agent on the "
    "agent, or raise the rate or k",
    "environment": "no result was changed: put @agentotel.tool on the tools and @agentotel.agent "
    "on the agent, or pass `changes` that fit their results",
}


class Options(TypedDict, total=False):
    prompt: str
    """The request, which a trial has as `trial.prompt`."""
    paraphrases: Sequence[str]
    faults: Faults | float | bool
    """A number is their rate."""
    changes: Sequence[Change] | Change | bool
    """Each rewrites a tool's result. `True` gives those that no code should mind."""
    seed: int


def plan(task: str, k: int = DEFAULT_K, **options: Unpack[Options]) -> list[Trial]:
    """Plans k trials as the task stands, and k for each kind of perturbation that is asked for."""
    if unknown := options.keys() - Options.__optional_keys__:
        valid = ", ".join(sorted(Options.__optional_keys__))
        raise TypeError(f"trials have no option {min(unknown)!r}; they take {valid}")
    if type(k) is not int or k < 1:
        raise ValueError(f"k must be a whole number from 1, not {k!r}")
    prompt = options.get("prompt", "")
    seed = options.get("seed", 0)
    trials = [Trial(task, n, prompt=prompt) for n in range(k)]
    if paraphrases := options.get("paraphrases"):
        if not prompt:
            raise ValueError("paraphrases need the `prompt` that they reword")
        wordings = [paraphrases] if isinstance(paraphrases, str) else list(paraphrases)
        trials += [
            Trial(task, n, prompt=wordings[n % len(wordings)], variant="prompt")
            for n in range(max(k, len(wordings)))
        ]
    if faults := options.get("faults"):
        if not isinstance(faults, Faults):
            faults = Faults() if faults is True else Faults(faults)
        trials += [
            Trial(task, n, prompt=prompt, variant="fault", faults=faults, seed=seed)
            for n in range(k)
        ]
    if changes := options.get("changes"):
        changes = [reorder_keys, add_fields] if changes is True else changes
        changes = [changes] if callable(changes) else list(changes)
        trials += [
            Trial(task, n, prompt=prompt, variant="environment", change=changes[n % len(changes)])
            for n in range(max(k, len(changes)))
        ]
    return trials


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
        """Says why the gate fails, with the report and a failing trial's tree."""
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
        """Writes OTLP JSON lines with content, for the owner alone and `agentotel reliability`."""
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
    planned = _planned(attempt, k, task, options)
    with listening():
        for trial in planned.trials:
            with _judging(trial) as returned:
                returned.append(attempt(trial))
    return planned


async def run_trials_async(
    attempt: Callable[[Trial], Awaitable[bool | None]],
    k: int = DEFAULT_K,
    *,
    task: str | None = None,
    **options: Unpack[Options],
) -> Trials:
    """Like `run_trials`, and also one trial at a time, since they usually share state."""
    planned = _planned(attempt, k, task, options)
    with listening():
        for trial in planned.trials:
            with _judging(trial) as returned:
                returned.append(await attempt(trial))
    return planned


def _planned(attempt: object, k: int, task: str | None, options: Options) -> Trials:
    if task:
        return Trials(plan(task, k, **options))
    name = str(getattr(attempt, "__name__", "task"))
    return Trials(plan(name, k, **options), unnamed=frozenset([name]))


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
