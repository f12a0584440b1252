"""Which trials to run of a task."""

from collections.abc import Sequence
from typing import TypedDict, Unpack

from agentotel.testing.perturbations import Change, Faults, add_fields, reorder_keys
from agentotel.testing.trial import Trial

DEFAULT_K = 5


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
    """k trials as the task stands, and k for each kind of perturbation that is asked for."""
    if unknown := options.keys() - Options.__optional_keys__:
        valid = ", ".join(sorted(Options.__optional_keys__))
        raise TypeError(f"trials have no option {min(unknown)!r}; they take {valid}")
    if type(k) is not int or k < 1:
        raise ValueError(f"k must be a whole number from 1, not {k!r}")
    prompt, seed = options.get("prompt", ""), options.get("seed", 0)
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
